"""Every interface gives one document the same answer."""

import json
from types import MappingProxyType

import pytest

from helpers.commands import cli_here
from helpers.simulation import Simulation
from helpers.texts import MANUALS, NEWS, document
from mt_router import Rejection, Router

LIMIT = 3000


def shortest_json(sent):
    return json.dumps(sent, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")


def of_size(size):
    """A document of many segments and wide characters, whose shortest JSON has exactly this many bytes."""
    sent = document(["关门"] * 200, id=0, padding="")
    return sent | {"padding": "x" * (size - len(shortest_json(sent)))}


def nested(depth):
    value = []
    for _ in range(depth - 1):
        value = [value]
    return value


CASES = {
    "ordinary": (document(id=2**70, metadata={"n": [1.5, None]}), "matched"),
    "detected": ({"id": 1, "text": MANUALS}, "matched"),
    "diverted": (document(NEWS), "diverted"),
    "unscored": (document("Fermez la vanne.", source_lang="fr"), "unsupported_language"),
    "at the limit": (of_size(LIMIT), "wrong_language"),
    "past the limit": (of_size(LIMIT + 1), "too_large"),
    "too deep": (document(metadata=nested(64)), "too_deep"),
    "not a number": (document(metadata=float("nan")), "invalid_json"),
    "half a character": (document("a \ud800 b"), "invalid_json"),
    "bad pin": (document(pin_engine="absent"), "invalid_pin"),
}


def as_answer(fields):
    """A decision, or a rejection's cause and message."""
    return (fields["error"], fields["message"]) if "error" in fields else fields


def by_route(router, sent):
    try:
        return router.route(sent)
    except Rejection as rejection:
        return rejection.cause, rejection.message


def by_decide(router, sent):
    (answer,) = router.decide([shortest_json(sent)])
    return (answer.cause, answer.message) if isinstance(answer, Rejection) else json.loads(answer[0].payload)


def by_command(config, sent):
    return as_answer(json.loads(cli_here("route", "-c", config, stdin=shortest_json(sent).decode()).stdout))


def by_explain(config, sent):
    done = cli_here("explain", "-c", config, "--json", stdin=shortest_json(sent).decode())
    return tuple(done.stderr.strip().split(": ", 2)[1:]) if done.returncode else json.loads(done.stdout)["decision"]


def by_worker(config, sent, folder):
    simulation = Simulation(config, folder)
    simulation.start()
    simulation.send(shortest_json(sent))
    simulation.run(1)
    (record,) = simulation.records()
    headers = {name: value.decode() for name, value in record.headers}
    return (
        (headers["mt-router-error"], headers["mt-router-message"])
        if "mt-router-error" in headers
        else json.loads(record.value)
    )


@pytest.mark.parametrize("case", CASES)
def test_every_interface_gives_the_same_answer(own_sample, tmp_path, case):
    text = own_sample.read_text().replace("[engines.news]", "[engines.news]\ndrained = true")
    own_sample.write_text(f"{text}[limits]\nmax_bytes = {LIMIT}\n")
    router, (sent, code) = Router.from_config(own_sample), CASES[case]
    expected = by_command(own_sample, sent)
    assert (expected[0] if isinstance(expected, tuple) else expected["reason"]) == code
    assert by_route(router, sent) == expected
    assert as_answer(*router.route_many([sent])) == expected
    assert by_decide(router, sent) == expected
    assert by_explain(own_sample, sent) == expected
    assert by_worker(own_sample, sent, tmp_path) == expected


def test_a_chinese_document_of_five_megabytes_is_within_the_default_limit(sample, router):
    sent = document("请关闭阀门。" * 272_000, source_lang="zh")
    assert len(shortest_json(sent)) < router.settings.limits.max_bytes < len(json.dumps(sent))
    assert router.route(sent) == next(router.route_many([sent])) == by_command(sample, sent)


def test_any_mapping_is_a_document(router):
    assert router.route(MappingProxyType(document())) == router.route(document())


@pytest.mark.parametrize(
    ("value", "cause"), [(b"secret", "invalid_document"), (nested(100_000), "too_deep")], ids=["bytes", "deep"]
)
def test_a_value_that_cannot_be_written_as_json_costs_only_its_document(router, value, cause):
    before, rejection, after = router.route_many([document(), document(metadata=value), document()])
    assert (rejection["error"], rejection["line"]) == (cause, 2)
    assert before == after == router.route(document())
