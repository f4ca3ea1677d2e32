"""`kshim ctl` and the metrics file, on the bundled server as it runs in the default mode."""

import json
import os
import re
import subprocess
import threading
import time

import expect
import pytest
from harness import BUILD, SERVER_STYLES, needs, program, script

REQUESTS, TOKENS = 300, 16
STEP_BYTES = 4 * 4096  # of logits
SLOW_STEP_SECONDS = 0.01
SHADOWED_STEPS = 3
SAMPLE = re.compile(r"(\w+)\{(.*)\} (\S+)")


class Steered:
    """The server writes its logits to a pipe, which is read slowly until every action is done."""

    def __init__(self, runner, checkpoint, style):
        command = program("server", checkpoint, "--requests", REQUESTS, "--tokens", TOKENS)
        command += SERVER_STYLES[style]
        self.plain = runner.plain("unsteered", command)
        self.plain.wait()
        pipe = runner.folders.mktemp("pipe-") / "logits"
        os.mkfifo(pipe)
        variables = {"KSHIM_FULL": "0", "KSHIM_METRICS": "server.prom"}
        self.run = runner.traced("steered", [*command, "--logits", pipe], **variables)
        self.answers, self.is_warm, self.is_done = {}, threading.Event(), threading.Event()
        threading.Thread(target=self.logits_read, args=(pipe,), daemon=True).start()
        try:
            assert self.is_warm.wait(30), str(self.run)
            self.steer()
        finally:
            self.is_done.set()
        self.run.wait()

    def logits_read(self, pipe):
        with pipe.open("rb") as file:
            for step, _ in enumerate(iter(lambda: file.read(STEP_BYTES), b"")):
                if step == 4 * TOKENS:
                    self.is_warm.set()
                self.is_done.wait(SLOW_STEP_SECONDS)

    def steer(self):
        self.ask("first", "status")
        self.ask("pause", "pause")
        self.ask("paused", "status")
        self.ask("paused later", "status")
        self.ask("resume", "resume")
        time.sleep(0.5)
        self.ask("flush", "flush")
        self.flushed = self.run.read("report", "--json")
        self.ask("shadow", "shadow", str(SHADOWED_STEPS), "--wait")
        self.shadowed = self.run.read("report", "--json", "--at", "all")
        self.ask("cache", "cache", "cold,hot", "2", "--wait")
        self.ask("blame", "blame", "2", "--wait")

    def ask(self, name, *words):
        command = [BUILD / "kshim", "ctl", str(self.run.process.pid), *words]
        command += ["--json", "--timeout", "15s"]
        self.answers[name] = subprocess.run(command, capture_output=True, text=True, check=False)

    def answer(self, name):
        done = self.answers[name]
        assert done.returncode == 0, f"{name}: {done.stderr}\n{self.run}"
        (process,) = json.loads(done.stdout)["processes"]
        return process

    def metric(self, name):
        """Its values, by their labels."""
        samples = filter(None, map(SAMPLE.fullmatch, self.run.text("server.prom").splitlines()))
        return {sample[2]: float(sample[3]) for sample in samples if sample[1] == name}


@pytest.fixture(scope="module", params=SERVER_STYLES)
def server(request, runner, server_checkpoint):
    return Steered(runner, server_checkpoint, request.param)


@pytest.fixture(scope="module")
def products(server_checkpoint):
    layers = expect.checkpoint_layers(server_checkpoint)
    return {name for name, in_product in layers.items() if in_product}


def test_logits_keep_their_bits(server):
    assert server.run.printed == server.plain.printed, str(server.run)


def test_status(server):
    status = server.answer("first")
    print(status)
    assert (status["mode"], status["paused"]) == ("sampled", False)
    assert status["launches"] > status["steps"] >= status["sampled_steps"] > 0
    assert status["traces"] == [str((server.run.folder / "trace.kst").resolve())]


def test_nothing_is_counted_while_paused(server):
    assert server.answer("pause")["paused"]
    assert not server.answer("resume")["paused"]
    paused, later, resumed = (server.answer(name) for name in ("paused", "paused later", "flush"))
    assert paused["launches"] == later["launches"] < resumed["launches"]


def test_a_flushed_trace_can_be_read(server):
    server.answer("flush")
    report = json.loads(server.flushed.stdout)
    assert not report["complete"]
    assert report["launches"] > 0


def test_every_product_is_checked_when_the_wait_ends(server, products):
    assert server.answer("shadow")["steps_left"] == 0
    checks = expect.calls(json.loads(server.shadowed.stdout))
    assert {check["layer"] for check in checks} == products, str(server.run)
    assert len({check["step"] for check in checks}) == SHADOWED_STEPS
    assert not [check for check in checks if check["beyond_bound"]]


def test_products_get_cold_and_hot_times(server, products):
    server.answer("cache")
    expect.weights_are_timed(server.run, dict.fromkeys(products))


def test_products_are_blamed(server, products):
    server.answer("blame")
    layers = server.run.blame()["layers"]
    measured = {layer["name"] for layer in layers if layer["verdict"] != "not_measured"}
    print(f"{len(measured)} layers have a verdict")
    assert len(measured & products) > len(products) / 2, str(server.run)


def test_metrics_have_the_steps_and_the_layers(server, products):
    counts = server.metric("kshim_step_latency_seconds_count")
    print(counts, server.metric("kshim_cost_seconds_total"))
    assert REQUESTS * TOKENS / 2 < sum(counts.values()) <= REQUESTS * TOKENS
    times = server.metric("kshim_layer_seconds_total")
    errors = server.metric("kshim_layer_error_ratio")
    for layer in products:
        assert times[f'worker="server",kind="decode",layer="{layer}"'] >= 0
        assert errors[f'worker="server",layer="{layer}"'] < 0.01
    assert sum(times.values()) > 0
    assert not any(server.metric("kshim_layer_failed_checks_total").values())


@needs("prometheus_client")
def test_the_official_parser_reads_the_metrics(server, runner):
    parser = runner.plain("parser", script("read_metrics.py", server.run.folder / "server.prom"))
    parser.wait()
    lines = server.run.text("server.prom").splitlines()
    assert len(json.loads(parser.text("stdout"))) == sum(line[0] != "#" for line in lines)
