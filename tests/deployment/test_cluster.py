"""Installs, upgrades and removes the chart on a real API server. Pods are made and admitted, but never started."""

import os

import pytest

from helpers.charts import CHART, ENGINES
from helpers.kubernetes import ControlPlane, Namespace, Refused
from helpers.shared_data import ROOT
from mt_router import load_settings

pytestmark = [pytest.mark.server, pytest.mark.xdist_group("kubernetes")]

RELEASED = sorted((ROOT / "tests/released").glob("*/chart.tgz"))
FIRST = ROOT / "tests/released/0.1.0/chart.tgz"
WORKERS = "router-mt-router"
BUILT_IN = ("configmaps", "deployments", "services", "poddisruptionbudgets")
CUSTOM = ("scaledobjects", "servicemonitors", "prometheusrules")
OPERATED = {name: {"enabled": True} for name in ("keda", "serviceMonitor", "prometheusRule")}
TRANSLATING = {
    "runEngines": {"enabled": True},
    "api": {"enabled": True},
    "config": {
        "engines": {"general": {"topic": "mt.general", "fallback": True}},
        "api": {"keys": {"weblate": {"api_key_env": "KEY"}}},
    },
}


@pytest.fixture(scope="module")
def plane():
    with ControlPlane() as plane:
        for kind in ("ScaledObject", "ServiceMonitor", "PrometheusRule"):
            plane.define(kind)
        yield plane


@pytest.fixture
def space(plane):
    return Namespace(plane)


def run(space, *arguments, values=None):
    done = space.helm(*arguments, values=values)
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr  # The server warns of unknown fields, old APIs and Pod Security.
    space.settle()


def deploy(space, action, values=None, chart=CHART, release="router"):
    run(space, action, release, chart, values={"config": {"engines": ENGINES}} | (values or {}))


def pods(space, command="serve", release="router"):
    return {
        name: pod
        for name, pod in space.all("pods").items()
        if pod["spec"]["containers"][0]["args"][0] == command
        and pod["metadata"]["labels"]["app.kubernetes.io/instance"] == release
    }


def names(space, plurals=BUILT_IN + CUSTOM):
    return {(plural, name) for plural in plurals for name in space.all(plural)}


def assert_serves(space, service, port, expected):
    """Waits until Kubernetes has resolved the Service to just these pods, on this port."""

    def endpoints():
        return {
            (endpoint["targetRef"]["name"], resolved["port"])
            for one in space.all("endpointslices").values()
            if one["metadata"]["labels"]["kubernetes.io/service-name"] == service
            for endpoint in one["endpoints"] or ()
            for resolved in one["ports"] or ()
        }

    assert expected
    wanted = {(name, port) for name in expected}
    space.plane.wait_for(lambda: endpoints() == wanted, f"{service} to lead to {wanted}")


def settings_of(space, pod, folder):
    """What the pod's command would load, from its mounted ConfigMap and its variables."""
    (container,) = pod["spec"]["containers"]
    directory, file = os.path.split(container["args"][-1])
    (mount,) = (one["name"] for one in container["volumeMounts"] if one["mountPath"] == directory)
    (source,) = (one["configMap"]["name"] for one in pod["spec"]["volumes"] if one["name"] == mount)
    (folder / file).write_text(space.all("configmaps")[source]["data"][file])
    with pytest.MonkeyPatch.context() as patch:
        for variable in container["env"]:
            patch.setenv(variable["name"], variable["value"])
        return load_settings(folder / file)


def worker_settings(space, folder):
    return settings_of(space, next(iter(pods(space).values())), folder)


def test_the_namespace_refuses_a_pod_that_is_not_confined(space):
    pod = {"metadata": {"name": "loose"}, "spec": {"containers": [{"name": "loose", "image": "loose"}]}}
    with pytest.raises(Refused, match="violates PodSecurity"):
        space.call("POST", "pods", pod)


def test_helm_ignores_the_user_s_cluster(monkeypatch, tmp_path):
    (tmp_path / "kubeconfig").write_text("not a kubeconfig")
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
    monkeypatch.setenv("HELM_KUBECONTEXT", "production")
    with ControlPlane() as own:
        done = own.helm("list")
        assert done.returncode == 0, done.stderr
    assert not own.folder.exists()
    with pytest.raises(ConnectionRefusedError):
        own.call("GET", "readyz")


def test_an_install_makes_workers_that_can_load_their_settings(space, tmp_path):
    kafka = {"bootstrap_servers": "kafka:9093", "batch_bytes": 2_000_000}
    secrets = {"files": "kafka-files", "env": "kafka-env"}
    deploy(space, "install", {"config": {"engines": ENGINES, "kafka": kafka}, "secrets": secrets})
    assert names(space) == {(plural, WORKERS) for plural in BUILT_IN}
    assert len(pods(space)) == 2
    assert_serves(space, WORKERS, 9464, pods(space))
    settings = worker_settings(space, tmp_path)
    assert (list(settings.engines), settings.kafka.batch_bytes, settings.http.port) == (["private"], 2_000_000, 9464)
    assert str(settings.bundle) == "/var/lib/mt-router/bundle"
    for pod in pods(space).values():  # Admission is what adds a service account's token.
        assert {volume["name"] for volume in pod["spec"]["volumes"]} == {"config", "tmp", "bundle", "secrets"}


def test_an_init_container_is_confined_unless_it_says_otherwise(space):
    own = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"], "add": ["NET_BIND_SERVICE"]}}
    fetch = {"name": "fetch", "image": "fetcher", "volumeMounts": [{"name": "bundle", "mountPath": "/bundle"}]}
    deploy(space, "install")
    containers = [fetch, {"name": "own", "image": "own", "securityContext": own}]
    deploy(space, "upgrade", {"bundle": {"volume": {"emptyDir": {}}}, "initContainers": containers})
    spec = next(iter(pods(space).values()))["spec"]
    confined = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    assert [one["securityContext"] for one in spec["initContainers"]] == [confined, own]
    assert {"name": "bundle", "emptyDir": {}} in spec["volumes"]


def test_only_a_change_under_kafka_replaces_the_pods(space, tmp_path):
    deploy(space, "install", TRANSLATING)
    first = set(space.all("pods"))
    config = TRANSLATING["config"] | {"engines": TRANSLATING["config"]["engines"] | ENGINES}
    deploy(space, "upgrade", TRANSLATING | {"config": config})
    assert set(worker_settings(space, tmp_path).engines) == {"general", "private"}
    assert set(space.all("pods")) == first

    deploy(space, "upgrade", TRANSLATING | {"config": config | {"kafka": {"group_id": "other"}}})
    assert worker_settings(space, tmp_path).kafka.group_id == "other"
    second = set(space.all("pods"))
    assert (len(second), second & first) == (5, set())

    run(space, "rollback", "router", "1")
    settings = worker_settings(space, tmp_path)
    assert (list(settings.engines), settings.kafka.group_id) == (["general"], "mt-router")
    assert not second & set(space.all("pods"))


def test_the_other_commands_come_and_go_without_disturbing_the_workers(space, tmp_path):
    deploy(space, "install")
    installed, workers = names(space), set(pods(space))
    deploy(space, "upgrade", TRANSLATING)
    api, runners = pods(space, "api"), pods(space, "run-engines")
    assert (set(pods(space)), len(api), len(runners)) == (workers, 2, 1)
    assert_serves(space, WORKERS, 9464, workers)
    assert_serves(space, f"{WORKERS}-run-engines", 9464, runners)
    assert_serves(space, f"{WORKERS}-api-metrics", 9464, api)
    assert_serves(space, f"{WORKERS}-api", 8080, api)
    listening = settings_of(space, next(iter(api.values())), tmp_path).api
    assert (listening.host, listening.port, list(listening.keys)) == ("0.0.0.0", 8080, ["weblate"])

    deploy(space, "upgrade")
    assert (names(space), set(space.all("pods"))) == (installed, workers)


def test_the_services_follow_a_change_of_ports(space):
    deploy(space, "install", TRANSLATING)
    deploy(space, "upgrade", TRANSLATING | {"port": 9000, "api": {"enabled": True, "port": 9001}})
    assert_serves(space, WORKERS, 9000, pods(space))
    assert_serves(space, f"{WORKERS}-api", 9001, pods(space, "api"))


def test_one_port_for_both_the_api_and_its_metrics_is_refused_before_anything_is_made(space):
    done = space.helm("install", "router", CHART, values=TRANSLATING | {"api": {"enabled": True, "port": 9464}})
    assert "api.port: choose another port" in done.stderr
    assert not names(space)


def test_two_releases_share_a_namespace(space):
    longest = 53 * "a"
    deploy(space, "install", TRANSLATING)
    deploy(space, "install", TRANSLATING, release=longest)
    assert_serves(space, f"{WORKERS}-api", 8080, pods(space, "api"))
    assert_serves(space, f"{longest}-mt-router", 9464, pods(space, release=longest))


def test_keda_starts_from_one_worker_and_then_keeps_its_count_through_upgrades(space):
    deploy(space, "install", {"replicas": 3})
    deploy(space, "upgrade", {"replicas": 3} | OPERATED)
    assert names(space, CUSTOM) == {(plural, WORKERS) for plural in CUSTOM}
    assert len(pods(space)) == 1  # Kubernetes' default, once the chart no longer states a number.

    target = space.all("scaledobjects")[WORKERS]["spec"]["scaleTargetRef"]["name"]
    space.call("PATCH", f"deployments/{target}/scale?fieldManager=autoscaler", {"spec": {"replicas": 5}})
    deploy(space, "upgrade", {"replicas": 3, "image": {"tag": "next"}} | OPERATED)
    assert [pod["spec"]["containers"][0]["image"] for pod in pods(space).values()] == 5 * ["mt-router:next"]

    deploy(space, "upgrade", {"replicas": 3})
    assert (len(pods(space)), names(space, CUSTOM)) == (3, set())


def test_the_service_monitor_finds_one_metrics_port_for_each_command(space):
    deploy(space, "install", TRANSLATING | OPERATED)
    monitor = space.all("servicemonitors")[WORKERS]["spec"]
    selector = ",".join(f"{label}={value}" for label, value in monitor["selector"]["matchLabels"].items())
    scraped = [
        service["metadata"]["name"]
        for service in space.all(f"services?labelSelector={selector}").values()
        for port in service["spec"]["ports"]
        if port["name"] == monitor["endpoints"][0]["port"]
    ]
    assert sorted(scraped) == [WORKERS, f"{WORKERS}-api-metrics", f"{WORKERS}-run-engines"]


def test_a_drain_takes_one_worker_at_a_time(space):
    def evict(name):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        space.call("POST", f"pods/{name}/eviction", eviction)

    def has_counted_the_workers():
        status = space.all("poddisruptionbudgets")[WORKERS]["status"]
        return (status["expectedPods"], status["currentHealthy"]) == (2, 2)

    deploy(space, "install", TRANSLATING)
    space.plane.wait_for(has_counted_the_workers, "the budget")
    first, second = pods(space)
    evict(first)
    with pytest.raises(Refused, match="disruption budget"):
        evict(second)


@pytest.mark.parametrize("released", RELEASED, ids=lambda path: path.parent.name)
def test_a_released_chart_is_upgraded_in_place_and_rolled_back_to(space, released, tmp_path):
    def identities():
        return [space.all(plural)[WORKERS]["metadata"]["uid"] for plural in BUILT_IN + CUSTOM]

    def images():
        return {pod["spec"]["containers"][0]["image"] for pod in space.all("pods").values()}

    deploy(space, "install", OPERATED | {"image": {"tag": "old"}}, released)
    before, installed, settings = identities(), names(space), worker_settings(space, tmp_path)
    deploy(space, "upgrade", OPERATED | TRANSLATING | {"image": {"tag": "new"}})
    assert (identities(), images()) == (before, {"mt-router:new"})
    assert_serves(space, WORKERS, 9464, pods(space))
    assert_serves(space, f"{WORKERS}-api", 8080, pods(space, "api"))
    assert list(worker_settings(space, tmp_path).engines) == ["general"]

    run(space, "rollback", "router")
    assert (identities(), images(), names(space)) == (before, {"mt-router:old"}, installed)
    assert worker_settings(space, tmp_path) == settings


def test_the_first_chart_s_fallback_goes_and_its_values_cannot_be_reused(space, tmp_path):
    deploy(space, "install", chart=FIRST)
    for more in ((), ("--set", "runEngines.enabled=true,api.enabled=false")):
        assert "not with --reuse-values" in space.helm("upgrade", "router", CHART, "--reuse-values", *more).stderr
    assert set(worker_settings(space, tmp_path).engines) == {"general", "private"}
    deploy(space, "upgrade")
    assert set(worker_settings(space, tmp_path).engines) == {"private"}


def test_an_uninstall_leaves_only_the_bundle_s_claim(space):
    claim = {"accessModes": ["ReadOnlyMany"], "resources": {"requests": {"storage": "1Gi"}}}
    space.call("POST", "persistentvolumeclaims", {"metadata": {"name": "router-bundle"}, "spec": claim})
    deploy(space, "install", TRANSLATING | OPERATED)
    volumes = next(iter(pods(space).values()))["spec"]["volumes"]
    assert {"name": "bundle", "persistentVolumeClaim": {"claimName": "router-bundle"}} in volumes
    run(space, "uninstall", "router")
    assert not names(space, (*BUILT_IN, *CUSTOM, "replicasets", "pods", "secrets"))
    assert "deletionTimestamp" not in space.all("persistentvolumeclaims")["router-bundle"]["metadata"]
