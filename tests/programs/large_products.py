"""Square products that arithmetic bounds, one in each precision: large_products.py SIDE."""

import sys

import torch


def tf32_product(a, b):
    torch.backends.cuda.matmul.allow_tf32 = True
    torch.mm(a, b)
    torch.backends.cuda.matmul.allow_tf32 = False


def main():
    a, b = torch.randn(2, int(sys.argv[1]), int(sys.argv[1]), device="cuda")
    products = [(torch.mm, a, b), (tf32_product, a, b), (torch.mm, a.bfloat16(), b.bfloat16())]
    if torch.cuda.get_device_capability() >= (8, 9):
        one = torch.ones((), device="cuda")
        narrow = [a.to(torch.float8_e4m3fn), b.to(torch.float8_e4m3fn).T]
        products.append(
            (lambda a, b: torch._scaled_mm(a, b, one, one, out_dtype=torch.half), *narrow)
        )
    for _ in range(8):
        for multiply, *operands in products:
            multiply(*operands)
        torch.cuda.synchronize()
    print("products:", len(products))


if __name__ == "__main__":
    main()
