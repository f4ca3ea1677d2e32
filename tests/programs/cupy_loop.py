"""A loop of CuPy's own kernels, a raw kernel and a matrix product."""

import cupy
import numpy

SIZE = 256

halve = cupy.RawKernel(
    'extern "C" __global__ void halve(float *x) { x[blockIdx.x * blockDim.x + threadIdx.x] /= 2; }',
    "halve",
)
random = numpy.random.default_rng(0)
x = cupy.asarray(random.standard_normal((SIZE, SIZE), dtype=numpy.float32))
weight = cupy.asarray(random.standard_normal((SIZE, SIZE), dtype=numpy.float32) / 8)
for _ in range(10):
    x = cupy.tanh(x @ weight)
    halve((SIZE,), (SIZE,), (x,))
    cupy.cuda.Device().synchronize()
print("result:", float(x.get().sum()))
