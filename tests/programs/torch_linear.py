"""The same bf16 Linear, several times. Prints each output's error against float64 on the CPU."""

import json

import torch

TOKENS, INPUTS, OUTPUTS = 48, 256, 320

torch.manual_seed(0)
x = torch.randn(TOKENS, INPUTS).bfloat16()
weight = (torch.randn(OUTPUTS, INPUTS) / INPUTS**0.5).bfloat16()
reference = x.double() @ weight.double().T
x, weight = x.cuda(), weight.cuda()
results = []
for _ in range(8):
    difference = torch.nn.functional.linear(x, weight).cpu().double() - reference
    error = difference.norm() / reference.norm()
    results.append({"error": error.item(), "max_abs": difference.abs().max().item()})
print("products:", json.dumps(results))
