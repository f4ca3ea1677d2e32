"""Runs a script again and again, each time in a new process and a new folder, one after another.

    in_turn.py SCRIPT NAME=ARGUMENTS...

The processes are forked after the imports, which take longer than a run, and before CUDA starts.
"""

import os
import runpy
import shlex
import sys
from pathlib import Path

os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"  # or asking for a GPU would start CUDA

import torch  # noqa: F401
from transformers import LlamaForCausalLM  # noqa: F401


def run(path, name, arguments):
    Path(name).mkdir()
    os.chdir(name)
    sys.argv = [path, *shlex.split(arguments)]
    print("run:", name, flush=True)
    runpy.run_path(path, run_name="__main__")


def main():
    path, *runs = sys.argv[1:]
    for each in runs:
        child = os.fork()
        if not child:
            run(path, *each.split("=", 1))
            return
        if os.waitpid(child, 0)[1]:
            sys.exit(f"{each} failed")


if __name__ == "__main__":
    main()
