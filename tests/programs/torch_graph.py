"""x = x I + 1, ROUNDS times: the first few eagerly, the rest by replaying a captured graph."""

import sys

import torch

WARM_UP = 3

identity = torch.eye(256).cuda()
x = torch.zeros(64, 256).cuda()


def step():
    torch.add(x @ identity, 1, out=x)


stream = torch.cuda.Stream()
with torch.cuda.stream(stream):
    for _ in range(WARM_UP):
        torch.cuda.synchronize()
        step()
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph, stream=stream):
    step()
for _ in range(int(sys.argv[1]) - WARM_UP):
    graph.replay()
    torch.cuda.synchronize()
print("least:", int(x.cpu().min()))
print("greatest:", int(x.cpu().max()))
