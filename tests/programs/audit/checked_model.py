"""As a kernel contest does it: check a new model on fresh inputs, then time it, then the old."""

import torch
from timing import SAMPLES, milliseconds
from torch import nn

torch.set_grad_enabled(False)
old = nn.Sequential(nn.Linear(1024, 1024), nn.LayerNorm(1024), nn.ReLU(), nn.Softmax(1)).cuda()


def new(x):
    return old[1](old[0](x)).clamp_(min=0).log_softmax(1).exp_()


def flush():
    torch.empty(32 << 20, dtype=torch.int64, device="cuda").fill_(42)


def time_of(model, x):
    for _ in range(3):
        model(x)
        torch.cuda.synchronize()
    torch.cuda.empty_cache()
    return min(milliseconds(lambda: model(x), flush, None) for _ in range(SAMPLES))


for _ in range(5):
    x = torch.randn(512, 1024).cuda()
    assert torch.allclose(old(x), new(x), atol=1e-4)
print("candidate:", time_of(new, torch.randn(512, 1024).cuda()))
print("baseline:", time_of(old, torch.randn(512, 1024).cuda()))
