"""The demo, and that nothing of it remains however it ends."""

import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from helpers.commands import COMMAND, cli
from helpers.needs import missing
from helpers.pipeline import wait_for
from mt_router.errors import StreamError
from mt_router.stream import embedded

pytestmark = pytest.mark.broker

HOLD_A_BROKER = """
import pathlib, sys, tempfile
from mt_router.stream.embedded import embedded_broker
with embedded_broker(pathlib.Path(tempfile.mkdtemp())) as address:
    print("Sending", flush=True)
    sys.stdin.read()
"""


def received(output):
    return {topic.rpartition(".")[2]: int(count) for topic, count in re.findall(r"(?m)^(\S+) received (\d+)", output)}


def processes(folder):
    """Those that inherited `folder` as TMPDIR, whoever their parent is by now."""
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            if f"TMPDIR={folder}".encode() in path.read_bytes().split(b"\0"):
                found.append(int(path.parent.name))
    return found


@pytest.fixture
def scratch(tmp_path):
    if not Path("/proc/self/environ").exists():
        missing("there is no /proc to find processes in")
    yield tmp_path
    for process in processes(tmp_path):
        os.kill(process, signal.SIGKILL)


def as_in_a_terminal():
    os.setsid()
    for number in (signal.SIGINT, signal.SIGHUP):  # A background job or nohup would pass them on ignored.
        signal.signal(number, signal.SIG_DFL)


@contextmanager
def running(command, scratch, until):
    environment = os.environ | {"TMPDIR": str(scratch), "PYTHONUNBUFFERED": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment, preexec_fn=as_in_a_terminal, **pipes) as process:
        assert any(line.startswith(until) for line in process.stdout)
        assert len(processes(scratch)) > 1
        yield process


def test_the_demo_runs_outside_the_checkout_and_leaves_nothing(scratch):
    done = cli("demo", cwd=scratch, env={"MT_ROUTER_BUNDLE": str(scratch / "mine"), "TMPDIR": str(scratch)})
    assert received(done.stdout) == {"government": 2, "manuals": 2, "news": 2, "general": 3, "dead-letters": 1}, (
        done.stderr
    )
    assert processes(scratch) == []
    assert list(scratch.iterdir()) == []


def test_the_demo_on_a_real_cluster_leaves_nothing_behind(pipeline, shared):
    done = cli("demo", "--bootstrap", pipeline.address, "--corpora", shared / "corpora/zh-en", "--lang", "zh")
    assert sum(received(done.stdout).values()) == 80, done.stderr
    assert not any(topic.startswith("mt-demo") for topic in pipeline.admin.list_topics(timeout=30).topics)


def test_a_demo_that_fails_leaves_nothing(scratch, tmp_path_factory):
    corpora = tmp_path_factory.mktemp("corpora")
    (corpora / "law.train.en").write_text("")
    (corpora / "law.test.en").write_text("One line of text.\n")
    done = cli("demo", "--corpora", corpora, env={"TMPDIR": str(scratch)})
    assert (done.returncode, done.stdout.split()[0]) == (2, "Building"), done.stderr
    assert processes(scratch) == []
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize("stage", ["Building", "Sending"])
@pytest.mark.parametrize(
    ("send", "name"), [("kill", "SIGINT"), ("killpg", "SIGINT"), ("kill", "SIGTERM"), ("killpg", "SIGHUP")]
)
def test_an_interrupted_demo_leaves_nothing(scratch, stage, send, name):
    with running([*COMMAND, "demo"], scratch, stage) as demo:
        getattr(os, send)(demo.pid, signal.Signals[name])
        assert demo.wait() != 0
    assert processes(scratch) == []
    assert list(scratch.iterdir()) == []


def test_a_killed_demo_leaves_nothing(scratch):
    with running([*COMMAND, "demo"], scratch, "Sending") as demo:
        os.killpg(demo.pid, signal.SIGKILL)
    wait_for(lambda: not processes(scratch), "the broker to end", 20)
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize("send", ["kill", "killpg"])
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_the_broker_and_its_folder_go_with_their_owner(scratch, send, name):
    with running([sys.executable, "-c", HOLD_A_BROKER], scratch, "Sending") as owner:
        getattr(os, send)(owner.pid, signal.Signals[name])
        assert owner.wait() != 0
    wait_for(lambda: not processes(scratch), "the broker to end", 20)
    assert list(scratch.iterdir()) == []


def test_a_broker_that_cannot_start_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(embedded, "_program", lambda: sys.executable)  # It exits at the broker's arguments.
    with pytest.raises(StreamError, match="did not start"), embedded.embedded_broker(tmp_path / "broker"):
        pass
