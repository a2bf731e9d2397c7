"""What rules, prices, a canary and a shadow add to the cost of routing."""

import random
import time
from contextlib import closing
from statistics import median

from harness import run_sections, scratch, table

import orjson
import psutil

from helpers.cluster import Cluster
from helpers.pipeline import Pipeline, wait_for
from helpers.routing import with_settings
from helpers.shared_data import OPUS
from mt_router import Router
from serving import backlog
from workload import cpu_seconds, project, records, route_job

TENANTS = 2000


def variants(engines):
    chance = random.Random(0)
    priced = {name: one | {"price": 3 * number} for number, (name, one) in enumerate(engines.items())}
    with_canary = engines | {"general": engines["general"] | {"canary": {"engine": "ted", "share": 0.1}}}

    own = {f"own{number}": {"fallback": True, "tenants": f"t{number}"} for number in range(TENANTS)}
    names = iter(own)

    def each_tenant(allowed):
        return [{"when": {"tenant": f"t{number}"}, "engines": allowed()} for number in range(TENANTS)]

    return {
        "Nothing": {},
        "A rule that confines all": {"rules": [{"when": {"metadata.kind": "ui"}, "engines": ["it", "general"]}]},
        "A rule that sets every domain": {"rules": [{"when": {"metadata.kind": "ui"}, "domain": "it"}]},
        "A rule for each tenant, all alike": {"rules": each_tenant(lambda: ["it", "law", "general"])},
        "The same, with 20 sets of engines": {"rules": each_tenant(lambda: [*chance.sample(OPUS, 3), "general"])},
        "The same, each with an engine of its own": {
            "engines": engines | own,
            "rules": each_tenant(lambda: [next(names), "it"]),
        },
        "Prices and `point_value`": {"engines": priced, "routing": {"point_value": 4}},
        "A canary": {"engines": with_canary},
    }


def routing():
    router, columns = Router.from_config(project()), []
    settings = variants({name: one.model_dump() for name, one in router.settings.engines.items()})
    for lines, count in ((1, 30_000), (20, 8000)):
        extra = ({"tenant": f"t{number % TENANTS}", "metadata": {"kind": "ui"}} for number in range(count))
        values = [orjson.dumps(orjson.loads(one) | own) for one, own in zip(records(count, lines), extra, strict=True)]
        jobs = [route_job(with_settings(router, **own), values) for own in settings.values()]
        rounds = [list(map(cpu_seconds, jobs)) for _ in range(5)]
        columns.append([f"{median(own[at] / own[0] for own in rounds):.2f}" for at in range(len(jobs))])
    table("`route`, against no governing", ["With", "1 line", "20 lines"], zip(settings, *columns, strict=True))


def shadow():
    values, rows = records(30_000), []
    with Cluster(quick_start=False) as cluster:
        for share in (None, 0.1, 1, None):
            with closing(Pipeline(cluster.address(), project(), scratch())) as pipeline:
                if share:
                    candidate = project().with_name("bundle")
                    pipeline.edit("[watch]", f"[shadow]\ncandidate = '{candidate}'\nshare = {share}\n[watch]")
                worker = pipeline.start().ready()
                wait_for(lambda: not share or worker.events("shadow_running"), "the shadow")  # noqa: B023
                process, spent = psutil.Process(worker.process.pid), []
                for number in range(1, 6):
                    before = backlog(pipeline, process, values)
                    while worker.metric("documents_total") < number * len(values):
                        time.sleep(0.25)
                    spent.append(sum(process.cpu_times()[:2]) - before)
                compared = worker.metric("shadow_decisions_total") / (5 * len(values))
                memory = sum(child.memory_info().rss for child in process.children()) / 1e6
                rows.append(
                    [share or "None", round(1e6 * median(spent) / len(values)), f"{compared:.0%}", round(memory)]
                )
    table("`serve` on a backlog", ["Share", "The worker's microseconds", "Compared", "The candidate's MB"], rows)


if __name__ == "__main__":
    run_sections([routing, shadow])
