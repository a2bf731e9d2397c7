"""The tables in docs/performance.md for translation. LITELLM names that proxy's command, if it is not on the PATH."""

import http.client
import json
import os
import secrets
import shutil
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from statistics import median
from urllib.parse import urlsplit

from harness import run_sections, scratch, table

import numpy as np
import orjson
import psutil

import helpers.engines
from helpers.cluster import Cluster, free_ports
from helpers.engines import connect
from helpers.pipeline import Pipeline, WorkerProcess, wait_for
from mt_router import Router, load_settings
from workload import documents, project, records

KEY = f"sk-{secrets.token_hex(32)}"  # LiteLLM requires one.
STAND_IN = {"kind": "python", "callable": "mt_router.translation.stand_in:capitals"}


@contextmanager
def engine(delay_s=0):
    """The URL of a server, in a process of its own, that answers in capitals after this long."""
    command = [sys.executable, "-P", helpers.engines.__file__, str(delay_s)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().strip()


def connector(kind, url, **settings):
    return (
        STAND_IN
        if kind == "python"
        else {"kind": kind, "url": url, **settings} | ({"model": "m"} if kind == "openai" else {})
    )


def connected(own):
    """The benchmark's router.toml, with this connector for every engine."""
    settings = load_settings(project())
    text = project().read_text().partition("[engines.")
    (config := scratch() / "router.toml").write_text(f"bundle = '{settings.bundle}'\n{text[1]}{text[2]}")
    return connect(config, **dict.fromkeys(settings.engines, own))


def as_html(count):
    """Each sentence has a link, and each fifth starts a paragraph."""
    for number, lines in enumerate(documents(count)):
        sentences = (line.replace("&", "&amp;").replace("<", "&lt;").split(" ") for line in lines)
        linked = [" ".join([*words[:1], '<a href="/a">', *words[1:3], "</a>", *words[3:]]) for words in sentences]
        text = "".join(f"<p>{' '.join(linked[first : first + 5])}</p>\n" for first in range(0, len(linked), 5))
        yield orjson.dumps({"id": number, "source_lang": "en", "target_lang": "de", "format": "html", "text": text})


def queue(pipeline, values, count, only=None):
    """Put so many decisions on the engines' topics, as a worker would."""
    decisions = [one for answer in Router.from_config(project()).decide(values) for one in answer]
    topics = {name: own.topic for name, own in pipeline.settings.engines.items()}
    pipeline.producer = pipeline.new_producer(**{"compression.type": "none" if count < 100_000 else "zstd"})
    for number in range(count):
        decision = decisions[number % len(decisions)]
        pipeline.producer.produce(topics[only or decision.engine], decision.payload, f"document-{number}")
        if number % 10_000 == 0:
            pipeline.flush()
    pipeline.flush()


def cpu_s(process):
    return sum(process.cpu_times()[:2])


def drain(own, values, count):
    """Documents per CPU-second and per second, and the memory as it went, for a backlog of so many."""
    with closing(Pipeline(cluster().address(), connected(own), scratch())) as pipeline:
        queue(pipeline, values, count)
        runner = pipeline.run_engines().ready()
        process, samples = psutil.Process(runner.process.pid), []
        while not samples or samples[-1][0] < count:
            done = runner.metric("results_total", outcome="translated")
            samples.append((done, cpu_s(process), time.monotonic(), process.memory_info().rss / 1e6))
            assert not runner.metric("engine_errors_total")
            time.sleep(1)
    done, spent, wall, _ = np.subtract(samples[-1], samples[0])
    return done / spent, done / wall, np.array(samples)[:, [0, 3]]


def throughput():
    rows, plain, marked_up = [], records(20_000), list(as_html(10_000))
    with engine() as url:
        for kind, name, values, count in (
            ("python", "text", plain, 40_000),
            ("libretranslate", "text", plain, 40_000),
            ("deepl", "text", plain, 40_000),
            ("libretranslate", "HTML with 20 links", marked_up, 20_000),
            ("openai", "text, a request for each sentence", plain[:5000], 5000),
        ):
            per_cpu_s, per_s, memory = drain(connector(kind, url), values, count)
            rows.append([f"`{kind}`", name, f"{per_cpu_s:,.0f}", f"{per_s:,.0f}", f"{memory[:, 1].max():.0f}"])
    header = ["Connector", "Documents of 2 kB", "Per CPU-second", "Per second", "Most memory, MB"]
    table("`run-engines`, with an engine that answers at once", header, rows)


def busy(url):
    with urllib.request.urlopen(f"{url}/busy") as response:
        return json.load(response)


def concurrency():
    rows = []
    for kind, allowed, lines in (
        ("libretranslate", 4, 20),
        ("libretranslate", 32, 20),
        ("libretranslate", 4, 1),
        ("openai", 16, 20),
        ("openai", 128, 20),
        ("openai", 128, 1),
    ):
        with ExitStack() as stack:
            url = stack.enter_context(engine(0.2))
            config = connected(connector(kind, url, concurrency=allowed))
            pipeline = stack.enter_context(closing(Pipeline(cluster().address(), config, scratch())))
            queue(pipeline, records(5000, lines), 30_000, only="general")
            pipeline.run_engines("general").ready()
            time.sleep(3)
            before = busy(url)
            time.sleep(15)
            after = busy(url)
        share = (after["busy_s"] - before["busy_s"]) / (after["now"] - before["now"]) / allowed
        rows.append([f"`{kind}`", allowed, lines, f"{share:.1%}"])
    table(
        "An engine that takes 200 ms",
        ["Connector", "`concurrency`", "Lines a document", "Busy, by the engine's clock"],
        rows,
    )


def backlog():
    with engine() as url:
        _, _, memory = drain(connector("libretranslate", url), records(20_000), 1_000_000)
    marks = [50_000, 250_000, 500_000, 750_000, 1_000_000]
    row = [f"{np.interp(mark, *memory.T):.0f}" for mark in marks] + [f"{memory[:, 1].max():.0f}"]
    table("Memory of `run-engines` on a backlog, MB", [*(f"After {mark:,}" for mark in marks), "Most"], [row])


def timed(url, path):
    """A function that posts JSON on a kept connection, and returns the milliseconds that it took."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc)

    def post(body):
        data, started = json.dumps(body).encode(), time.perf_counter()
        connection.request("POST", path, data, {"Content-Type": "application/json", "Authorization": f"Bearer {KEY}"})
        response = connection.getresponse()
        answer = response.read()
        assert response.status == 200, answer
        return 1000 * (time.perf_counter() - started)

    return post


@contextmanager
def api_process(own):
    config = connected(own)
    config.write_text(f'{config.read_text()}\n[api.keys.all]\napi_key_env = "KEY"\n')
    process = WorkerProcess(config, {"KEY": KEY}, action=("api", "--port", "0"))
    try:
        yield wait_for(lambda: process.ready().events("ready"), "the API")[0]["url"], process
    finally:
        process.stop()


@contextmanager
def litellm(url):
    program, port = os.environ.get("LITELLM") or shutil.which("litellm"), free_ports(1)[0]
    if not program:
        sys.exit("litellm is not on the PATH; run `uv tool install 'litellm[proxy]'`, or set LITELLM")
    model = {"model_name": "m", "litellm_params": {"model": "openai/m", "api_base": f"{url}/v1", "api_key": "none"}}
    (config := scratch() / "litellm.yaml").write_text(json.dumps({"model_list": [model]}))
    command = [program, "--config", config, "--host", "127.0.0.1", "--port", str(port), "--telemetry", "False"]
    quiet = os.environ | {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_LOG": "ERROR", "LITELLM_MASTER_KEY": KEY}

    def answers():
        with suppress(OSError):
            return urllib.request.urlopen(f"http://127.0.0.1:{port}/health/liveliness")

    with subprocess.Popen(command, env=quiet, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as proxy:
        try:
            wait_for(answers, "LiteLLM")
            yield f"http://127.0.0.1:{port}"
        finally:
            proxy.kill()


def latency():
    with ExitStack() as stack:
        url = stack.enter_context(engine())
        proxy = stack.enter_context(litellm(url))
        chat, libre = (
            stack.enter_context(api_process(connector(kind, url)))[0] for kind in ("openai", "libretranslate")
        )
        languages, completions = {"source_lang": "en", "target_lang": "de"}, "/v1/chat/completions"

        def as_chat(lines):
            return {"model": "m", "messages": [{"role": "user", "content": lines[0]}]}

        def as_libre(lines):
            return {"q": " ".join(lines), "source": "en", "target": "de"}

        def as_document(lines):
            return {"id": 1, "text": " ".join(lines), **languages}

        calls = {
            ("A sentence", "`openai` server"): (timed(url, completions), as_chat),
            ("A sentence", "LiteLLM proxy"): (timed(proxy, completions), as_chat),
            ("A sentence", "`/v1/translate`"): (
                timed(chat, "/v1/translate"),
                lambda lines: {"id": 1, "segments": lines[:1], **languages},
            ),
            ("2 kB", "`libretranslate` server"): (timed(url, "/translate"), as_libre),
            ("2 kB", "`/v1/translate`"): (timed(libre, "/v1/translate"), as_document),
            ("2 kB", "`/translate`"): (timed(libre, "/translate"), as_libre),
        }
        times = {name: [] for name in calls}
        for lines in documents(1200):  # In turn, so that noise falls on all alike.
            for name, (post, body) in calls.items():
                times[name].append(post(body(lines)))
                time.sleep(0.01)  # LiteLLM works on after it has answered.
    rows, direct = [], {}
    for (size, name), own in times.items():
        middle = median(own[200:])
        added = middle - direct.setdefault(size, middle)
        rows.append(
            [size, name, f"{middle:.2f}", f"{np.percentile(own[200:], 99):.1f}", f"{added:.2f}" if added else ""]
        )
    table("One call at a time, ms", ["Text", "Through", "Median", "p99", "Added at the median"], rows)


if __name__ == "__main__":
    with ExitStack() as running:
        cluster = cache(lambda: running.enter_context(Cluster(quick_start=False)))
        run_sections([throughput, concurrency, backlog, latency])
