"""Runs docs/tutorial.md from top to bottom in one shell, as a newcomer would."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from helpers.cluster import free_ports
from helpers.needs import own_cluster, program
from helpers.shared_data import ROOT

# A reader puts a table's keys in that table if it is there, and otherwise at the end.
EDIT = """
import pathlib, sys
text, (header, keys) = (path := pathlib.Path("router.toml")).read_text(), sys.argv[1].split("\\n", 1)
line = f"\\n{header}\\n"
path.write_text(text.replace(line, line + keys) if line in text else text + sys.argv[1])
"""


def script(broker):
    steps = re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", (ROOT / "docs/tutorial.md").read_text(encoding="utf-8"))
    text = "\n".join(code if kind == "sh" else shlex.join(["python3", "-c", EDIT, code]) for kind, code in steps)
    text = text.replace("uv tool install --python 3.14 .\n", "").replace("localhost:9092", broker)
    return re.sub(
        r"mt-router (?=serve|run-engines)", lambda _: f"MT_ROUTER_HTTP__PORT={free_ports(1)[0]} mt-router ", text
    )


@pytest.mark.broker
def test_the_tutorial_ends_as_it_says(tmp_path):
    program("kcat")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    with own_cluster() as cluster:
        environment = os.environ | {"MT_ROUTER_KAFKA__BOOTSTRAP_SERVERS": cluster.address()}
        environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"
        topics = "manuals government general translations"
        dumps = f"for topic in {topics}; do kcat -b {cluster.address()} -CeqJ -t mt.$topic; done"
        extra = f"mt-router report --json > ../topics.json\n{dumps} | mt-router report - --json > ../dump.json\nwait"
        command = ["bash", "-e", "-c", f"{script(cluster.address())}\n{extra}"]
        shell = subprocess.Popen(
            command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True, process_group=0
        )
        try:
            printed, _ = shell.communicate(timeout=300)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    assert shell.returncode == 0
    folder = tmp_path / "practice"
    assert re.findall(r"(?m)^\[engines\.(\w+)]", (folder / "memories/router.toml").read_text()) == [
        "government",
        "manuals",
        "general",
    ]
    assert "Engine manuals, reason matched" in printed
    assert (folder / "guide.qps.md").read_text(encoding="utf-8").startswith("# Sérvíçé\n\n- Rótáté thé")
    assert re.search("Telling words: .*tuesday", printed)
    assert "<bdi>tuesday</bdi>" in (folder / "report.html").read_text(encoding="utf-8")

    report, dumped = (json.loads((folder / name).read_text()) for name in ("topics.json", "dump.json"))
    assert (report["decisions"], report["results"], report["total"]["errors"]) == (300, 300, 0)
    assert {row["name"]: "general" in row["engines"] for row in report["by_tenant"]} == {"acme": False, "globex": True}
    assert report["total"]["latency"]["sample"] == 300
    assert 0 < report["total"]["spend"] < report["gain"]["spend_on_general"]
    assert (report["gain"]["basis"], report["gain"]["low"] > 0) == ("partly measured", True)
    assert report["next_steps"][0]["kind"] == "new_domain"
    assert [dumped[name] for name in ("total", "by_day", "gain")] == [
        report[name] for name in ("total", "by_day", "gain")
    ]
