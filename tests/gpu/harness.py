"""Starts programs with or without the shim, and reads what they leave behind."""

import functools
import importlib.util
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TEST_BUILD_DIR", ROOT / "build")).resolve()
PROGRAMS = BUILD / "tests/programs"
SOURCES = ROOT / "tests/programs"
SHIM = BUILD / "libkshim.so"
ABOVE_FAULTY_CUBLAS = {"LD_PRELOAD": f"{SHIM} {PROGRAMS / 'libfaulty_cublas.so'}"}
LLAMA_SIMPLE = os.environ.get("TEST_LLAMA_SIMPLE")
SERVER_RULES = SOURCES / "server/rules.yaml"
# Each bug's kernel, and the module of each block that it runs in.
SERVER_BUGS = {
    "rope-scale": ("rope", "self_attn"),
    "score-offset": ("attention_scores", "self_attn"),
    "wrong-activation": ("swiglu", "mlp"),
}
SERVER_STYLES = {"eager": [], "graph": ["--graph"]}

NO_GPU = 77  # the exit status of a program that this machine cannot run
NATIVE_SECONDS, PYTHON_SECONDS, REPORT_SECONDS = 60, 240, 30
EXAMINE = {"KSHIM_SHADOW": "1", "KSHIM_CACHE": "cold,hot"}
# Runs that overlap take turns on the GPU, which makes their pauses several times as long.
BLAME = {"KSHIM_BLAME": "1", "KSHIM_MAX_PAUSE": "120s"}

# The driver runs some copy and memset nodes of a graph as kernels of its own.
DRIVER_KERNEL = re.compile(r"mem(cpy|set)\d+\w*")


def program(name, *arguments):
    return [PROGRAMS / name, *arguments]


def script(name, *arguments):
    return [sys.executable, SOURCES / name, *arguments]


def installed(*modules):
    return all(importlib.util.find_spec(module) for module in modules)


def needs(*modules):
    """Skips without importing, which takes seconds and would load CUDA into pytest."""
    return pytest.mark.skipif(not installed(*modules), reason=f"needs {', '.join(modules)}")


NEEDS_GGML = [needs("gguf"), pytest.mark.skipif(not LLAMA_SIMPLE, reason="needs TEST_LLAMA_SIMPLE")]


def cubin_for(runner, name):
    """The one of that name that was built for this GPU."""
    probe = runner.traced("device", program("planted", "eager"))
    device = probe.report()["processes"][0]["devices"][0]
    built = sorted(PROGRAMS.glob(f"{name}.sm_{device['major']}[0-{device['minor']}].cubin"))
    assert built, f"no {name} in {PROGRAMS} for {device}"
    return built[-1]


def abridged(value):
    """C++ names can run to pages."""
    if isinstance(value, list):
        return [abridged(item) for item in value]
    if isinstance(value, dict):
        return {key: abridged(item) for key, item in value.items() if item is not None}
    return value[:240] if isinstance(value, str) else value


@functools.cache
def library_environment():
    """Programs built elsewhere may miss their toolkit. NVIDIA's wheels hold the same libraries."""
    binaries = [PROGRAMS / n for n in ("server", "launch_runtime_shared", "libkernel_log.so")]
    found = subprocess.run(["ldd", *binaries], capture_output=True, text=True, check=False).stdout
    if "not found" not in found:
        return {}
    folders = [str(folder) for site in sys.path for folder in Path(site).glob("nvidia/*/lib")]
    folders += filter(None, [os.environ.get("LD_LIBRARY_PATH")])
    return {"LD_LIBRARY_PATH": ":".join(folders)}


class Run:
    """A process in a folder of its own. Reading any result waits for it and demands success."""

    def __init__(self, folder, command, variables):
        self.folder, self.variables = folder, variables
        self.command = [str(word) for word in command]
        self.reports, self.blames = {}, {}
        self.seconds = PYTHON_SECONDS if self.command[0] == sys.executable else NATIVE_SECONDS
        self.deadline = time.monotonic() + self.seconds
        self.timed_out = False
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("KSHIM_")}
        with (folder / "stdout").open("w") as stdout, (folder / "stderr").open("w") as stderr:
            self.process = subprocess.Popen(
                self.command,
                cwd=folder,
                env=inherited | library_environment() | {"PYTHONFAULTHANDLER": "1"} | variables,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )

    def stop(self):
        """SIGABRT comes first, because on it Python prints where each thread stands."""
        for number in (signal.SIGABRT, signal.SIGKILL):
            if self.process.poll() is None:
                os.killpg(self.process.pid, number)
                self.exits_within(3)

    def exits_within(self, seconds):
        try:
            self.process.wait(max(seconds, 0))
        except subprocess.TimeoutExpired:
            return False
        return True

    def wait(self):
        if not self.exits_within(self.deadline - time.monotonic()):
            self.timed_out = True
            self.stop()
        assert not self.timed_out, f"still running after {self.seconds} s\n{self}"
        assert self.process.returncode == 0, f"exit status {self.process.returncode}\n{self}"

    def text(self, name):
        return (self.folder / name).read_text(errors="replace")

    def __str__(self):
        words = [f"{name}={value}" for name, value in self.variables.items()] + self.command
        lines = [f"in {self.folder}: {shlex.join(words)}"]
        lines += [f"stdout: {self.text('stdout')[-300:]}", f"stderr: {self.text('stderr')[-1500:]}"]
        for report in list(self.reports.values())[-1:]:
            lines += [f"notes: {report['notes']}", f"skipped: {report['skipped'][:8]}"]
            lines += [f"unchecked: {abridged(report['unchecked'][:6])}"]
            lines += [f"reruns: {report['reruns']}", f"{len(report['findings'])} findings:"]
            lines += [str(abridged(finding)) for finding in report["findings"][:6]]
        return "\n".join(lines)

    @property
    def printed(self):
        """The program's "name: value" lines."""
        self.wait()
        lines = self.text("stdout").splitlines()
        values = dict(line.split(": ", 1) for line in lines if ": " in line)
        assert values, f"nothing was printed\n{self}"
        return values

    @property
    def kernels(self):
        """(name, nanoseconds) of each kernel that the bare CUPTI client logged, as they began."""
        return [(name, ns) for name, ns, _ in self.kernel_log]

    @property
    def kernel_log(self):
        """The same, and when each began."""
        self.wait()
        assert (self.folder / "kernels").exists(), f"the CUPTI client was not loaded\n{self}"
        fields = sorted(line.split(" ", 2) for line in self.text("kernels").splitlines())
        kernels = [(name, int(ns), int(start)) for start, ns, name in fields]
        return [kernel for kernel in kernels if not DRIVER_KERNEL.fullmatch(kernel[0])]

    def kshim(self, subcommand, *options):
        """The finished command on its trace."""
        self.wait()
        return self.read(subcommand, *options)

    def read(self, subcommand, *options):
        """The same, however the process ended."""
        # A helper process, such as a compiler's, may leave a trace of its own beside this.
        command = [BUILD / "kshim", subcommand, self.folder / "trace.kst", *options]
        return subprocess.run(
            command, capture_output=True, text=True, timeout=REPORT_SECONDS, check=False
        )

    def output_of(self, subcommand, *options):
        done = self.kshim(subcommand, *options)
        assert done.returncode == 0, f"kshim {subcommand} {options}: {done.stderr}\n{self}"
        return done.stdout

    def report(self, *options):
        if options not in self.reports:
            self.reports[options] = json.loads(self.output_of("report", "--json", *options))
        return self.reports[options]

    def blame(self, *options):
        if options not in self.blames:
            self.report("--at", "all")  # so that a failure shows its notes and what was skipped
            self.blames[options] = json.loads(self.output_of("blame", "--json", *options))
        return self.blames[options]

    def check(self, *options):
        return self.kshim("check", *options)


class Runner:
    """Runs start at once and overlap. A test that measures time waits for each in turn."""

    def __init__(self, folders):
        self.folders = folders
        self.runs = []

    def plain(self, name, command, **variables):
        self.runs.append(Run(self.folders.mktemp(name + "-"), command, variables))
        return self.runs[-1]

    def logged(self, name, command, **variables):
        """With no shim, under the bare CUPTI client."""
        client = {"CUDA_INJECTION64_PATH": str(PROGRAMS / "libkernel_log.so")}
        return self.plain(name + "-logged", command, KERNEL_LOG="kernels", **client, **variables)

    def traced(self, name, command, **variables):
        shim = {"LD_PRELOAD": str(SHIM), "KSHIM_OUTPUT": "trace.kst", "KSHIM_FULL": "1"}
        return self.plain(name + "-traced", command, **(shim | variables))

    def sampled(self, name, command, **variables):
        """In the default mode."""
        return self.traced(name + "-sampled", command, KSHIM_FULL="0", **variables)

    def examined(self, name, command, **variables):
        return self.traced(name + "-examined", command, **(EXAMINE | variables))

    def checked(self, name, command, config=None, **variables):
        """With checks and no cache timing. `config` is the path of a YAML file."""
        variables |= {"KSHIM_CONFIG": str(config)} if config else {}
        return self.traced(name + "-checked", command, KSHIM_SHADOW="1", **variables)

    def blamed(self, name, command, config=None, **variables):
        variables |= {"KSHIM_CONFIG": str(config)} if config else {}
        return self.traced(name + "-blamed", command, **(BLAME | variables))

    def config(self, text):
        path = self.folders.mktemp("config-") / "kshim.yaml"
        path.write_text(text)
        return path

    def stop(self):
        for run in self.runs:
            run.stop()
