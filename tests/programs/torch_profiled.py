"""Runs a small network before, under and after torch.profiler, and prints what that saw."""

import json
import sys
from collections import Counter

import torch
from torch.profiler import ProfilerActivity, profile

STEPS = 8  # few enough that kshim would sample them all

torch.manual_seed(0)
layers = [part for _ in range(4) for part in (torch.nn.Linear(256, 256), torch.nn.GELU())]
network = torch.nn.Sequential(*layers).cuda().requires_grad_(False)
x, y = torch.randn(16, 256).cuda(), torch.zeros(16, 256).cuda()


def step():
    y.copy_(network(x))


def captured():
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay


def run(work):
    for _ in range(STEPS):
        work()
        torch.cuda.synchronize()


step()
work = captured() if sys.argv[1] == "graph" else step
run(work)
with profile(activities=[ProfilerActivity.CUDA]) as profiler:
    run(work)
run(work)
on_gpu = [e.name for e in profiler.events() if e.device_type == torch.autograd.DeviceType.CUDA]
print("seen:", json.dumps(Counter(on_gpu), sort_keys=True))
print("sum:", y.cpu().double().sum().item().hex())
