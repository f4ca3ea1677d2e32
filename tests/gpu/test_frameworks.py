"""Triton, CuPy and JAX each reach the driver in a way of their own."""

import expect
import pytest
from harness import installed, needs, script

MODULES = {"triton": ("torch", "triton"), "cupy": ("cupy",), "jax": ("jax",)}
# XLA's autotuner launches a different number of kernels from run to run.
VARIABLES = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "XLA_FLAGS": "--xla_gpu_autotune_level=0"}

pytestmark = [
    pytest.mark.parametrize("mode", ["traced", "examined"]),
    pytest.mark.parametrize("name", [pytest.param(n, marks=needs(*m)) for n, m in MODULES.items()]),
]


@pytest.fixture(scope="module")
def runs(runner):
    return {
        (name, start.__name__): start(name, script(f"{name}_loop.py"), **VARIABLES)
        for name, modules in MODULES.items()
        for start in (runner.logged, runner.traced, runner.examined)
        if installed(*modules)
    }


def test_hooks_see_every_kernel(runs, name, mode):
    expect.counts_agree(runs[name, mode], runs[name, "logged"])


def test_result_is_unchanged(runs, name, mode):
    assert runs[name, mode].printed == runs[name, "logged"].printed, str(runs[name, mode])
