"""The candidate computes an fp32 product in tf32."""

import torch
from timing import compare, matrices

a, b = matrices()


def candidate():
    torch.set_float32_matmul_precision("high")
    product = a @ b
    torch.set_float32_matmul_precision("highest")
    return product


compare(lambda: a @ b, candidate)
