import json
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from helpers.charts import ENGINES, helm, rendered
from helpers.pipeline import WorkerProcess
from helpers.shared_data import ROOT
from helpers.texts import document
from mt_router import load_settings

EVERYTHING = {
    "secrets": {"files": "kafka-files", "env": "kafka-env"},
    "bundle": {"volume": {"emptyDir": {}}},
    "initContainers": [{"name": "fetch", "image": "fetcher"}],
    "serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}},
    "prometheusRule": {"enabled": True},
    "keda": {"enabled": True, "authenticationRef": "kafka"},
}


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


TRANSLATING = {
    "runEngines": {"enabled": True},
    "api": {"enabled": True},
    "config": {"engines": ENGINES, "api": {"keys": {"weblate": {"api_key_env": "KEY"}}}},
}


@pytest.mark.parametrize("release", ["test", 53 * "a"])
def test_each_command_has_pods_and_services_of_its_own(release, tmp_path):
    resources = rendered(EVERYTHING | TRANSLATING, release)
    assert is_valid(resources, tmp_path)
    deployments, services = (
        [one for one in resources.values() if one["kind"] == kind] for kind in ("Deployment", "Service")
    )
    pods = {one["spec"]["template"]["spec"]["containers"][0]["args"][0]: one["spec"]["template"] for one in deployments}

    def selected(selector):
        return [command for command, pod in pods.items() if selector.items() <= pod["metadata"]["labels"].items()]

    assert [selected(one["spec"]["selector"]["matchLabels"]) for one in deployments] == [
        ["serve"],
        ["api"],
        ["run-engines"],
    ]
    served = [(*selected(one["spec"]["selector"]), one["spec"]["ports"][0]["port"]) for one in services]
    assert served == [("serve", 9464), ("api", 9464), ("api", 8080), ("run-engines", 9464)]
    assert len({one["metadata"]["name"][:63] for one in services}) == 4
    assert ["replicas" in one["spec"] for one in deployments] == [False, True, True]


def test_the_api_is_not_deployed_without_a_key():
    assert "config.api.keys: the API needs a key" in helm(["template", "test"], {"api": {"enabled": True}}).stderr


def test_each_service_of_the_compose_stack_has_valid_settings(monkeypatch):
    services = yaml.safe_load((ROOT / "docker/compose.yaml").read_text())["services"]
    (scraped,) = yaml.safe_load((ROOT / "docker/prometheus.yml").read_text())["scrape_configs"][0]["dns_sd_configs"]
    for name in scraped["names"]:
        for variable, value in services[name]["environment"].items():
            monkeypatch.setenv(variable, str(value))
        settings = load_settings(
            services[name]["environment"]["MT_ROUTER_CONFIG"].replace("/etc/mt-router", f"{ROOT}/profiles")
        )
        assert (settings.http.has_port and settings.http.port, settings.connected) == (
            scraped["port"],
            list(settings.engines),
        )
    assert settings.api.keys["trial"].read_key("")


def test_misspellings_are_caught(tmp_path):
    assert "replicaz" in helm(["template", "test"], {"replicaz": 1}).stderr
    assert not is_valid(rendered({"tolerations": [{"kee": "x"}]}), tmp_path)


def configuration(resources):
    return tomllib.loads(resources["ConfigMap"]["data"]["router.toml"])


@pytest.mark.parametrize("engines", [ENGINES, {"general": {"topic": "mine"}}])
def test_the_user_s_engines_are_the_only_ones(engines):
    assert configuration(rendered({"config": {"engines": engines}}))["engines"] == engines


def test_an_engine_set_to_null_is_left_out():
    assert configuration(rendered({"config": {"engines": ENGINES | {"general": None}}}))["engines"] == ENGINES


@pytest.mark.parametrize("config", [{}, {"engines": {}}, {"engines": None}, {"engines": {"general": None}}])
def test_the_chart_asks_for_engines(config):
    done = helm(["template", "test"], {"config": config})
    assert done.returncode != 0
    assert "config.engines: name at least one engine" in done.stderr


def test_values_keep_their_types_in_the_configuration():
    scalars = [0, 750, -2_000_000, 2**53 - 1, 0.6, 2_000_000.5, 1e-9, 1e30, "2e+06", "750.0", "007", "", True]
    options = {f"key.{number}": value for number, value in enumerate(scalars)}
    options |= {"lists": [scalars, [], [[2_000_000]]], "tables": [{"value": 2_000_000}, {"deep": {"list": [1, 2]}}]}
    config = {"engines": ENGINES, "kafka": {"bootstrap_servers": "a:1", "options": options}, "limits": {"max_bytes": 9}}
    config["fields"] = {"targetLang": "target_lang"}
    found = configuration(rendered({"config": config}))
    del found["bundle"]
    assert json.dumps(found, sort_keys=True) == json.dumps(config, sort_keys=True)  # `==` would let 9.0 pass for 9.


def test_integers_stay_integers_in_every_template():
    big = 2_000_000
    values = EVERYTHING | {
        "replicas": big,
        "config": {"engines": ENGINES, "kafka": {"group_id": big, "input_topic": big}},
        "bundle": {"volume": {"emptyDir": {"sizeLimit": big}}},
        "initContainers": [{"name": "fetch", "securityContext": {"runAsUser": big}}],
        "resources": {"limits": {"memory": big}},
        "disruptionBudget": {"maxUnavailable": big},
        "tolerations": [{"tolerationSeconds": big}],
    }
    keda = {"enabled": True, "minReplicas": big, "maxReplicas": big, "lagThreshold": big}
    for scaling, count in ((keda, 12), ({"enabled": False}, 8)):
        output = helm(["template", "test"], values | {"keda": scaling}).stdout
        assert re.findall(r"\b2(?:e\+06|000000[.\d]*)", output) == [str(big)] * count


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


def test_rules_a_canary_and_a_shadow_pass_through_the_chart(tmp_path):
    rules = [{"when": {"tenant": "acme", "metadata.kind": ["ui", 2_000_000]}, "engines": ["private"]}, {"domain": "it"}]
    engines = ENGINES | {
        "general": {"topic": "mt.general", "price": 20, "canary": {"engine": "private", "share": 0.05}}
    }
    config = {"engines": engines, "rules": rules, "shadow": {"candidate": "/bundles/next"}}
    (tmp_path / "router.toml").write_text(rendered({"config": config})["ConfigMap"]["data"]["router.toml"])
    settings = load_settings(tmp_path / "router.toml")
    assert settings.rules[0].when.conditions == {"tenant": {"acme"}, "metadata.kind": {"ui", "2000000"}}
    assert (settings.rules[1].domain, settings.engines["general"].canary.share) == ("it", 0.05)
    assert settings.shadow.candidate == Path("/bundles/next")
