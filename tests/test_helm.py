import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from needs import program
from pipeline import WorkerProcess
from shared_data import ROOT
from texts import document

CHART = ROOT / "helm/mt-router"
EVERYTHING = {
    "secrets": {"files": "kafka-files", "env": "kafka-env"},
    "bundle": {"volume": {"emptyDir": {}}},
    "initContainers": [{"name": "fetch", "image": "fetcher"}],
    "serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}},
    "prometheusRule": {"enabled": True},
    "keda": {"enabled": True, "authenticationRef": "kafka"},
}


def helm(action, values):
    return subprocess.run(
        [program("helm"), *action, CHART, "-f", "-"], input=json.dumps(values), capture_output=True, text=True
    )


def rendered(values):
    done = helm(["template", "test"], values)
    assert done.returncode == 0, done.stderr
    return {resource["kind"]: resource for resource in yaml.safe_load_all(done.stdout) if resource}


def is_valid(resources, folder):
    """Custom resources are left out: the validator knows only Kubernetes' own schemas."""
    own = [resource for resource in resources.values() if "." not in resource["apiVersion"]]
    (folder / "chart.yaml").write_text(yaml.safe_dump_all(own))
    validator = Path(sys.executable).with_name("kubernetes-validate")
    return subprocess.run([validator, "--strict", folder / "chart.yaml"]).returncode == 0


@pytest.mark.parametrize("values", [{}, EVERYTHING])
def test_the_chart_is_valid_and_confined(values, tmp_path):
    assert helm(["lint", "--strict"], values).returncode == 0
    resources = rendered(values)
    assert is_valid(resources, tmp_path)
    pod = resources["Deployment"]["spec"]["template"]["spec"]
    assert pod["securityContext"]["runAsNonRoot"]
    assert pod["containers"][0]["securityContext"]["readOnlyRootFilesystem"]
    assert ({"ServiceMonitor", "PrometheusRule", "ScaledObject"} <= set(resources)) == bool(values)


def test_misspellings_are_caught(tmp_path):
    assert "replicaz" in helm(["template", "test"], {"replicaz": 1}).stderr
    assert not is_valid(rendered({"tolerations": [{"kee": "x"}]}), tmp_path)


def test_the_worker_starts_from_the_rendered_configuration(pipeline, tmp_path):
    settings = pipeline.settings
    kafka = settings.kafka.model_dump(
        include={"bootstrap_servers", "input_topic", "dead_letter_topic", "group_id", "batch_size"}
    )
    engines = {name: engine.model_dump(exclude_defaults=True) for name, engine in settings.engines.items()}
    resources = rendered({"config": {"kafka": kafka, "engines": engines, "limits": {"max_bytes": 16 << 20}}})
    container = resources["Deployment"]["spec"]["template"]["spec"]["containers"][0]
    mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    assert container["args"] == ["serve", "-c", f"{mounts['config']}/router.toml"]
    shutil.copytree(settings.bundle, tmp_path / "volume/bundle")
    config = tmp_path / "rendered.toml"
    config.write_text(resources["ConfigMap"]["data"]["router.toml"].replace(mounts["bundle"], str(tmp_path / "volume")))
    environment = {variable["name"]: variable["value"] for variable in container["env"]}
    worker = WorkerProcess(config, environment | {"MT_ROUTER_HTTP__HOST": "127.0.0.1"})
    pipeline.workers.append(worker)
    pipeline.send(document())
    assert len(pipeline.reader("manuals").until(1)) == 1
    worker.ready()
    for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
        assert worker.get(container[probe]["httpGet"]["path"])[0] == 200
