"""x += 1, ROUNDS times, on a tensor that spans several chunks of an expandable segment."""

import sys

import torch

x = torch.zeros(16 << 20, device="cuda")
torch.cuda.synchronize()
for _ in range(int(sys.argv[1])):
    x += 1
    torch.cuda.synchronize()
x = x.cpu()
print("least:", int(x.min()))
print("greatest:", int(x.max()))
