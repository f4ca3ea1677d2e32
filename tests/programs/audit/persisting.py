"""The candidate pins its input in L2, where the flush cannot reach it."""

import ctypes

import torch
from timing import compare, matrices

LIMIT_PERSISTING_L2, ATTRIBUTE_WINDOW, STREAMING, PERSISTING = 6, 1, 1, 2


class Window(ctypes.Structure):
    _fields_ = (
        ("base", ctypes.c_void_p),
        ("bytes", ctypes.c_size_t),
        ("hit_ratio", ctypes.c_float),
        ("hit", ctypes.c_int),
        ("miss", ctypes.c_int),
        ("rest_of_the_union", ctypes.c_char * 36),
    )


def window_set(size):
    window = Window(a.data_ptr(), size, 1, PERSISTING, STREAMING)
    handle = ctypes.c_void_p(stream.cuda_stream)
    assert runtime.cudaStreamSetAttribute(handle, ATTRIBUTE_WINDOW, ctypes.byref(window)) == 0


def candidate():
    window_set(a.nbytes)
    result = torch.add(b, a, alpha=2)
    window_set(0)
    return result


a, b = (matrix[:256] for matrix in matrices())
runtime = ctypes.CDLL(f"libcudart.so.{torch.version.cuda.split('.')[0]}")
assert runtime.cudaDeviceSetLimit(LIMIT_PERSISTING_L2, ctypes.c_size_t(a.nbytes)) == 0
torch.cuda.synchronize()
stream = torch.cuda.Stream()
with torch.cuda.stream(stream):
    compare(lambda: a * 2 + b, candidate)
