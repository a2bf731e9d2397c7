"""Renders the Helm chart."""

import json
import subprocess
from functools import cache

import yaml

from helpers.needs import program
from helpers.shared_data import ROOT

CHART = ROOT / "helm/mt-router"
ENGINES = {"private": {"topic": "mt.private", "tenants": ["acme"]}}


@cache
def _run(action, values, chart):
    return subprocess.run([program("helm"), *action, chart, "-f", "-"], input=values, capture_output=True, text=True)


def helm(action, values, chart=CHART):
    return _run(tuple(action), json.dumps({"config": {"engines": ENGINES}} | values), chart)


def rendered(values, release="test", namespace="default", chart=CHART):
    done = helm(["template", release, "--namespace", namespace], values, chart)
    assert done.returncode == 0, done.stderr
    resources = {}
    for resource in filter(None, yaml.safe_load_all(done.stdout)):  # The first of a kind is the workers'.
        kind = resource["kind"]
        resources[f"{kind}/{resource['metadata']['name']}" if kind in resources else kind] = resource
    return resources
