"""A real Kubernetes control plane on loopback: etcd, the API server and some controllers. It runs no container."""

import itertools
import json
import os
import secrets
import shutil
import ssl
import subprocess
import tempfile
from contextlib import ExitStack, closing, suppress
from http.client import HTTPSConnection
from pathlib import Path

from helpers.cluster import HOST, die_with_parent, free_ports
from helpers.needs import program
from helpers.pipeline import wait_for

PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "helm", "openssl")
CONTROLLERS = ("deployment", "replicaset", "endpointslice", "disruption", "serviceaccount", "garbage-collector")
GROUPS = {
    "deployments": "apis/apps/v1",
    "replicasets": "apis/apps/v1",
    "endpointslices": "apis/discovery.k8s.io/v1",
    "poddisruptionbudgets": "apis/policy/v1",
    "scaledobjects": "apis/keda.sh/v1alpha1",
    "servicemonitors": "apis/monitoring.coreos.com/v1",
    "prometheusrules": "apis/monitoring.coreos.com/v1",
}
NODE = "imaginary"


class Refused(Exception):
    """The API server answered with an error."""

    def __init__(self, status, message):
        super().__init__(f"{status}: {message}")
        self.status = status


class ControlPlane:
    """Keeps all its files in a temporary folder, which it deletes once it has killed its processes."""

    def __init__(self):
        self._programs = {name: program(name) for name in PROGRAMS}
        self._port, self._etcd_port, self._peer_port = free_ports(3)
        self._token, self._processes = secrets.token_hex(16), {}

    def __enter__(self):
        with ExitStack() as self._stack:
            self.folder = Path(tempfile.mkdtemp(prefix="mt-router-kubernetes-"))
            self._stack.callback(shutil.rmtree, self.folder, ignore_errors=True)
            # Only PATH is inherited: KUBECONFIG, HELM_KUBE* or a proxy could lead to someone's real cluster.
            own = {"HOME": str(self.folder), "KUBECONFIG": str(self.folder / "kubeconfig")}
            self._environment = own | {"PATH": os.environ["PATH"]}
            self._write_credentials()
            self._start_all()
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _write_credentials(self):
        request = f"req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -days 2 -subj /CN={HOST}"
        command = [self._programs["openssl"], *request.split(), "-addext", f"subjectAltName=IP:{HOST}"]
        subprocess.run(command, cwd=self.folder, check=True, capture_output=True)
        self._tls = ssl.create_default_context(cafile=self.folder / "cert.pem")
        (self.folder / "tokens.csv").write_text(f"{self._token},admin,admin,system:masters\n")
        server = {"server": f"https://{HOST}:{self._port}", "certificate-authority": "cert.pem"}
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "own", "cluster": server}],
            "users": [{"name": "own", "user": {"token": self._token}}],
            "contexts": [{"name": "own", "context": {"cluster": "own", "user": "own"}}],
            "current-context": "own",
        }
        (self.folder / "kubeconfig").touch(0o600)
        (self.folder / "kubeconfig").write_text(json.dumps(kubeconfig))

    def _start_all(self):
        clients, peers = (f"http://{HOST}:{port}" for port in (self._etcd_port, self._peer_port))
        self._start(
            "etcd",
            data_dir="etcd",
            listen_client_urls=clients,
            advertise_client_urls=clients,
            listen_peer_urls=peers,
            initial_advertise_peer_urls=peers,
            initial_cluster=f"default={peers}",
        )
        self._start(
            "kube-apiserver",
            etcd_servers=clients,
            bind_address=HOST,
            advertise_address=HOST,
            endpoint_reconciler_type="none",  # The others refuse to advertise loopback.
            secure_port=self._port,
            tls_cert_file="cert.pem",
            tls_private_key_file="key.pem",
            token_auth_file="tokens.csv",
            anonymous_auth="false",
            service_account_issuer=f"https://{HOST}:{self._port}",
            service_account_key_file="cert.pem",
            service_account_signing_key_file="key.pem",
            service_cluster_ip_range="198.51.100.0/24",
        )
        self.wait_for(lambda: self._has("readyz"), "the API server")
        self.call("POST", "api/v1/nodes", {"metadata": {"name": NODE}})
        self._start(
            "kube-controller-manager",
            kubeconfig="kubeconfig",
            controllers=",".join(f"{name}-controller" for name in CONTROLLERS),
            secure_port=0,
            leader_elect="false",
            kube_api_qps=500,
            kube_api_burst=500,
        )

    def _start(self, name, **options):
        command = [self._programs[name], *(f"--{key.replace('_', '-')}={value}" for key, value in options.items())]
        with open(self.folder / f"{name}.log", "wb") as log:
            self._processes[name] = process = subprocess.Popen(
                command, cwd=self.folder, env=self._environment, stdout=log, stderr=log, preexec_fn=die_with_parent
            )
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)

    def wait_for(self, condition, what):
        """Fails at once, with its log, if one of the processes ends."""

        def checked():
            for name, process in self._processes.items():
                assert process.poll() is None, f"{name} ended: {(self.folder / f'{name}.log').read_text()[-2000:]}"
            return condition()

        return wait_for(checked, what)

    def call(self, method, path, body=None):
        headers = {"Authorization": f"Bearer {self._token}"}
        headers["Content-Type"] = "application/merge-patch+json" if method == "PATCH" else "application/json"
        with closing(HTTPSConnection(HOST, self._port, timeout=30, context=self._tls)) as connection:
            connection.request(method, f"/{path}", body and json.dumps(body), headers)
            response = connection.getresponse()
            answer = response.read().decode()
        if response.status >= 400:
            raise Refused(response.status, answer)
        return json.loads(answer) if response.getheader("Content-Type") == "application/json" else answer

    def _has(self, path):
        with suppress(OSError, Refused):
            return self.call("GET", path)

    def define(self, kind):
        """Adds a custom resource that takes any fields, and that no operator acts on."""
        plural = f"{kind.lower()}s"
        _, group, version = GROUPS[plural].split("/")
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        }
        definition = {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}
        self.call("POST", "apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
        self.wait_for(lambda: self._has(f"{GROUPS[plural]}/{plural}"), plural)

    def helm(self, *arguments, values=None):
        command = [self._programs["helm"], *arguments, *(() if values is None else ("-f", "-"))]
        return subprocess.run(
            command, input=json.dumps(values), env=self._environment, capture_output=True, text=True, timeout=120
        )


class Namespace:
    """A new namespace that enforces the `restricted` level of Pod Security."""

    def __init__(self, plane):
        self.plane, self.name = plane, f"test-{secrets.token_hex(4)}"
        self._addresses = (f"192.0.2.{number}" for number in itertools.count(1))  # Only stored, never dialled.
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        plane.call("POST", "api/v1/namespaces", {"metadata": {"name": self.name, "labels": labels}})
        plane.wait_for(lambda: self.all("serviceaccounts"), "the default service account")

    def call(self, method, path, body=None):
        group = GROUPS.get(path.partition("/")[0], "api/v1")
        return self.plane.call(method, f"{group}/namespaces/{self.name}/{path}", body)

    def all(self, plural):
        return {one["metadata"]["name"]: one for one in self.call("GET", plural)["items"]}

    def helm(self, *arguments, values=None):
        return self.plane.helm(*arguments, "--namespace", self.name, values=values)

    def settle(self):
        """Stands in for a scheduler and a kubelet until every rollout has ended. Fails if a pod is refused."""
        self.plane.wait_for(self._advance, "the rollouts")

    def _advance(self):
        deployments, pods = self.all("deployments").values(), self.all("pods")
        for name, pod in pods.items():
            self._advance_pod(name, pod)
        return all(list(map(_has_rolled_out, deployments))) and len(pods) == sum(
            one["spec"]["replicas"] for one in deployments
        )

    def _advance_pod(self, name, pod):
        try:
            if "deletionTimestamp" in pod["metadata"]:
                self.call("DELETE", f"pods/{name}", {"gracePeriodSeconds": 0})
            elif "nodeName" not in pod["spec"]:
                self.call("POST", f"pods/{name}/binding", {"metadata": {"name": name}, "target": {"name": NODE}})
                ready = [{"type": "Ready", "status": "True"}]
                status = {"phase": "Running", "podIP": next(self._addresses), "conditions": ready}
                self.call("PATCH", f"pods/{name}/status", {"status": status})
        except Refused as refusal:
            if refusal.status not in (404, 409):  # A controller deleted it meanwhile.
                raise


def _has_rolled_out(deployment):
    status, wanted = deployment["status"], deployment["spec"]["replicas"]
    for condition in status.get("conditions", ()):
        assert condition["type"] != "ReplicaFailure", condition["message"]
    return status.get("observedGeneration") == deployment["metadata"]["generation"] and all(
        status.get(count, 0) == wanted for count in ("replicas", "updatedReplicas", "availableReplicas")
    )
