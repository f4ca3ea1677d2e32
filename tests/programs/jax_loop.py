"""A loop of one jitted function, long enough that XLA may run it as a CUDA graph."""

import jax
import numpy

SIZE = 256


@jax.jit
def forward(x, weights):
    for weight in weights:
        x = jax.nn.softmax(x @ weight) * SIZE
    return x


gpu = jax.devices("gpu")[0]
random = numpy.random.default_rng(0)
matrices = [random.standard_normal((SIZE, SIZE), dtype=numpy.float32) / 32 for _ in range(7)]
x, *weights = jax.device_put(matrices, gpu)
for _ in range(10):
    x = forward(x, weights).block_until_ready()
print("result:", float(numpy.asarray(x).std()))
