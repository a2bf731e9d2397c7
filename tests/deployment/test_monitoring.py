import json
import math
import subprocess
import urllib.parse
import urllib.request
from contextlib import suppress

import yaml

from helpers.cluster import die_with_parent, free_ports
from helpers.engines import connect, failing
from helpers.needs import program
from helpers.pipeline import wait_for
from helpers.shared_data import ROOT
from helpers.texts import MANUALS, NEWS, document
from mt_router.engine import EngineClient


def test_alert_rules():
    done = subprocess.run(
        [program("promtool"), "test", "rules", ROOT / "tests/deployment/alerts_test.yml"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_is_tested_and_has_a_runbook_entry():
    for rule in yaml.safe_load((ROOT / "helm/mt-router/files/alerts.yml").read_text())["groups"][0]["rules"]:
        assert f"## {rule['alert']}\n" in (ROOT / "docs/runbook.md").read_text(encoding="utf-8")
        assert rule["alert"] in (ROOT / "tests/deployment/alerts_test.yml").read_text()
        assert rule["annotations"]["runbook"].endswith(f"#{rule['alert'].lower()}")


def has_data(port, query):
    address = f"http://127.0.0.1:{port}/api/v1/query?" + urllib.parse.urlencode(
        {"query": query.replace("$__rate_interval", "1m")}
    )
    with suppress(OSError), urllib.request.urlopen(address) as response:
        return any(math.isfinite(float(series["value"][1])) for series in json.load(response)["data"]["result"])


def test_every_dashboard_query_returns_data_from_real_processes(pipeline, tmp_path, engine):
    prometheus, group = program("prometheus"), f"{pipeline.prefix}-engine"
    pipeline.edit("[engines.manuals]\n", f'[engines.manuals]\nconsumer_group = "{group}"\n')
    connect(pipeline.config, news=engine.connector(), general=engine.connector())
    engine.script = lambda call: failing(400) if "Hi" in call.texts else None
    pipeline.config.with_name("next.toml").write_text(
        f'{pipeline.config.read_text()}[[rules]]\nengines = ["general"]\n'
    )
    pipeline.edit("[watch]", '[shadow]\ncandidate = "next.toml"\nshare = 1\n[watch]')
    pipeline.create_topics()
    port, api_port = free_ports(2)
    workers = [pipeline.start(), pipeline.start(), pipeline.run_engines()]
    workers.append(pipeline.start(action=("api", "--port", str(api_port))).ready())
    scrape = {
        "job_name": "mt-router",
        "static_configs": [{"targets": [f"127.0.0.1:{worker.port}" for worker in workers]}],
    }
    (tmp_path / "prometheus.yml").write_text(
        json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": [scrape]})
    )
    panels = json.loads((ROOT / "docker/grafana/dashboard.json").read_text())["panels"]
    empty = {target["expr"] for panel in panels for target in panel["targets"]}
    assert len(empty) >= len(panels) > 6

    def all_have_data():
        for value in (document(MANUALS), *(document(text, target_lang="de") for text in (NEWS, "Hi")), b"[]"):
            pipeline.send(value)
        urllib.request.urlopen(f"http://127.0.0.1:{api_port}/languages").close()
        empty.difference_update([query for query in empty if has_data(port, query)])
        return not empty

    with subprocess.Popen(
        [
            prometheus,
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            f"--web.listen-address=127.0.0.1:{port}",
        ],
        cwd=tmp_path,
        preexec_fn=die_with_parent,
    ) as server:
        try:
            pipeline.send(document())
            client = EngineClient(pipeline.topic("manuals"), group, pipeline.address)
            client.run(lambda _: client.stop())
            wait_for(all_have_data, empty)
            wait_for(lambda: has_data(port, "sum(up) == 4"), "all to be scraped")
            wait_for(lambda: has_data(port, "sum(mt_router_service_ready) == 2"), "the other commands to be ready")
            assert has_data(port, "count(mt_router_ready) == 2")
            assert not has_data(port, "mt_router_no_such_metric")
        finally:
            server.kill()
