"""One deployment's health must not hide another's trouble, in the chart's rules or the plain ones."""

import json
import shutil
import subprocess

import pytest
import yaml

from helpers.charts import CHART, rendered
from helpers.needs import program
from helpers.shared_data import ROOT

PLAIN = yaml.safe_load((CHART / "files/alerts.yml").read_text())
ALERTS = [rule["alert"] for rule in PLAIN["groups"][0]["rules"]]
HEALTHY, FAILING = (
    test["input_series"]
    for test in yaml.safe_load((ROOT / "tests/deployment/alerts_test.yml").read_text())["tests"][:2]
)
VANISHED = [{"series": "mt_router_ready", "values": "1x60 stale"}]
MONITORED = {"serviceMonitor": {"enabled": True}, "prometheusRule": {"enabled": True}}
NEIGHBOURS = [("two", "east"), ("one", "west")]


def release(name, namespace, chart=CHART):
    """Its rules, and the labels that the Prometheus Operator gives its series."""
    resources = rendered(MONITORED, name, namespace, chart)
    service = resources["Service"]["metadata"]
    return resources["PrometheusRule"]["spec"], f'namespace="{service["namespace"]}",job="{service["name"]}"'


def labelled(series, labels):
    parts = ((*one["series"].rstrip("}").partition("{"), one["values"]) for one in series)
    return [{"series": f"{name}{{{labels},{own}}}", "values": values} for name, _, own, values in parts]


def assert_firing(folder, rules, series, alerts, labels):
    for number, groups in enumerate(rules):
        (folder / f"{number}.yml").write_text(json.dumps(groups))
    check = {
        "expr": 'count by (alertname, namespace, job) (ALERTS{alertstate="firing"})',
        "eval_time": "3h",
        "exp_samples": [{"labels": f'{{alertname="{name}",{labels}}}', "value": 1} for name in alerts],
    }
    test = {"interval": "1m", "input_series": series, "promql_expr_test": [check]}
    files = [f"{number}.yml" for number in range(len(rules))]
    (folder / "test.yml").write_text(json.dumps({"rule_files": files, "tests": [test]}))
    done = subprocess.run([program("promtool"), "test", "rules", folder / "test.yml"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("neighbour", NEIGHBOURS)
@pytest.mark.parametrize(
    ("series", "alerts"), [(HEALTHY, []), (FAILING, ALERTS), (VANISHED, ["MtRouterDown"]), ([], ["MtRouterDown"])]
)
def test_each_release_has_its_own_alerts(tmp_path, neighbour, series, alerts):
    (rules, labels), (other_rules, other) = release("one", "east"), release(*neighbour)
    assert_firing(tmp_path, [rules, other_rules], labelled(series, labels) + labelled(HEALTHY, other), alerts, labels)


@pytest.mark.parametrize("other", ['job="two"', 'job="one",namespace="west"'])
@pytest.mark.parametrize(("series", "alerts"), [(HEALTHY, []), (FAILING, ALERTS), (VANISHED, ["MtRouterDown"])])
def test_plain_rules_tell_jobs_apart(tmp_path, other, series, alerts):
    assert_firing(tmp_path, [PLAIN], labelled(series, 'job="one"') + labelled(HEALTHY, other), alerts, 'job="one"')


def test_plain_rules_notice_that_there_is_no_worker_at_all(tmp_path):
    assert_firing(tmp_path, [PLAIN], [], ["MtRouterDown"], "")


def test_the_selector_can_suit_another_way_of_scraping(tmp_path):
    values = {"prometheusRule": {"enabled": True, "selector": {"job": "pods"}}}
    series = labelled(FAILING, 'job="pods"') + labelled(VANISHED, 'job="other"')
    assert_firing(tmp_path, [rendered(values)["PrometheusRule"]["spec"]], series, ALERTS, 'job="pods"')


def test_a_new_alert_needs_no_change_to_the_templates(tmp_path):
    expressions = {
        "Bare": "sum(mt_router_new) == 1",
        "Matchers": 'sum(mt_router_new {kind="mt_router_x"}) + sum(mt_router_new{}) == 2',
        "Range": "sum(max_over_time(mt_router_new{kind=~'mt_router_.*'}[5m] offset 1m)) == 1",
        "Scrape": "count(up) == 1",
    }
    chart = shutil.copytree(CHART, tmp_path / "chart")
    group = {"name": "new", "rules": [{"alert": name, "expr": expr} for name, expr in expressions.items()]}
    (chart / "files/alerts.yml").write_text(json.dumps({"groups": [group]}))
    (rules, labels), (_, other) = release("one", "east", chart), release("two", "east", chart)
    series = [{"series": name, "values": "1x200"} for name in ('mt_router_new{kind="mt_router_x"}', "up")]
    assert_firing(tmp_path, [rules], labelled(series, labels) + labelled(series, other), expressions, labels)
