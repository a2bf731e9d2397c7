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
    return {resource["kind"]: resource for resource in yaml.safe_load_all(done.stdout) if resource}
