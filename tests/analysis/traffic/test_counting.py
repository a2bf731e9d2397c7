"""What `report` counts in files, and what it makes of bad ones."""

import gzip
import json

import pytest

from helpers.commands import cli_here
from helpers.engines import connected_copy, failing
from helpers.reporting import report_of, routed_file, write_lines
from helpers.shared_data import ROOT
from helpers.texts import GOVERNMENT, MANUALS, NEWS, document
from mt_router.analysis.traffic import ledger, samples

DAY_MS = 86_400_000
SENT = [
    *(document(MANUALS, id=number, target_lang="de", tenant="acme") for number in range(3)),
    document([NEWS, "More soon."], id=3, target_lang=["de", "FR"], parts="own", payload=1, translation=None),
    document("Hi", id=4, target_lang="de", tenant="globex"),
    {"id": 5},
]


@pytest.fixture
def config(sample, tmp_path, engine):
    config = connected_copy(
        sample, tmp_path, **dict.fromkeys(("manuals", "government", "news", "general"), engine.connector())
    )
    config.write_text(config.read_text().replace("[engines.manuals]\n", "[engines.manuals]\nprice = 1000\n"))
    return config


@pytest.fixture
def decisions(config, tmp_path):
    return routed_file(config, SENT, tmp_path)


def translated(config, sent, *options):
    path = config.with_name("results.jsonl")
    path.write_text(cli_here("translate", "-c", config, *options, stdin="\n".join(map(json.dumps, sent))).stdout)
    return path


def column(report, table, name):
    return {row["name"]: row[name] for row in report[table]}


def test_decisions_are_counted_by_engine_reason_pair_and_tenant(config, decisions):
    report = report_of(decisions, "-c", config)
    assert column(report, "by_engine", "documents") == {"manuals": 3, "news": 2, "general": 1, "(rejected)": 0}
    assert column(report, "by_pair", "engines")["en to fr"] == {"news": 1}
    assert column(report, "by_tenant", "reasons") == {
        "acme": {"matched": 3},
        "(none)": {"matched": 2},
        "globex": {"too_short": 1},
    }
    assert report["total"]["characters"] == 3 * len(MANUALS) + 2 * len(f"{NEWS}More soon.") + 2
    assert (
        report["total"]["spend"]
        == column(report, "by_tenant", "spend")["acme"]
        == pytest.approx(3 * len(MANUALS) / 1000)
    )
    assert report["errors"] == [{"engine": "(rejected)", "error": "invalid_document", "count": 1}]


def test_a_document_with_a_decision_and_a_result_counts_once(config, decisions, engine):
    engine.script = lambda call: failing(400) if "Hi" in call.texts else None
    results = translated(config, SENT, "--times")
    both, alone = report_of(decisions, results, "-c", config), report_of(results, "-c", config)
    for report in (both, alone):
        assert [report["total"][name] for name in ("documents", "results", "errors")] == [6, 7, 2]
        assert {(one["engine"], one["error"]) for one in report["errors"]} == {
            ("(rejected)", "invalid_document"),
            ("general", "document_refused"),
        }
        assert report["total"]["latency"]["sample"] == 5
        assert column(report, "by_day", "documents")[report["first"][:10]] > 0
    assert both["total"]["spend"] == alone["total"]["spend"]
    assert both["gain"]["value"] == pytest.approx(alone["gain"]["value"], abs=0.02)


def test_the_parts_of_a_split_result_count_for_their_own_engines(config, tmp_path):
    config.write_text(config.read_text() + "[routing]\nsplit = true\n")
    sent = [document(2 * MANUALS + 2 * GOVERNMENT, target_lang="de")]
    for path in (routed_file(config, sent, tmp_path), translated(config, sent)):
        found = column(report_of(path, "-c", config), "by_engine", "characters")
        assert found == {"manuals": 2 * len(MANUALS), "government": 2 * len(GOVERNMENT)}


def dumped(router, count, delay_ms):
    """As `kcat -J` prints them: a decision an hour from the second day of 1970, each result before its decision."""
    decision = router.route(document())
    for number in range(count):
        result = {"id": number, "engine": "manuals", "reason": "matched", "target_lang": "de", "translation": ""}
        yield {"ts": DAY_MS + number * DAY_MS // 24 + delay_ms(number), "payload": json.dumps(result)}
        yield {"ts": DAY_MS + number * DAY_MS // 24, "payload": json.dumps(decision | {"id": number})}


def test_a_range_of_time_includes_its_start_and_not_its_end(router, tmp_path):
    path = write_lines(tmp_path / "dump.jsonl", dumped(router, 96, lambda _: 1500))
    report = report_of(path, "--since", "1970-01-03", "--until", "1970-01-04T14:00+02:00")
    assert column(report, "by_day", "documents") == {"1970-01-03": 24, "1970-01-04": 12}
    assert report["total"]["latency"] == {"median": 1.5, "p95": 1.5, "sample": 36}
    assert report_of(path, "--since", "7d")["total"]["documents"] == 0


def test_latency_is_sampled_in_bounded_memory(router, tmp_path, monkeypatch):
    monkeypatch.setattr(samples, "_MOST_DELAYS", 400)
    path = write_lines(tmp_path / "dump.jsonl", dumped(router, 5000, lambda number: number))
    latency = report_of(path)["total"]["latency"]
    assert 150 < latency["sample"] <= 401
    assert (latency["median"], latency["p95"]) == (pytest.approx(2.5, abs=0.4), pytest.approx(4.75, abs=0.2))


def test_tenants_past_the_limit_are_summed_and_none_is_lost(router, tmp_path, monkeypatch):
    monkeypatch.setattr(ledger, "MOST_CELLS", 10)
    decision = router.route(document())
    report = report_of(write_lines(tmp_path / "many.jsonl", (decision | {"tenant": f"t{n}"} for n in range(100))))
    assert (len(report["by_tenant"]), column(report, "by_tenant", "documents")["(other)"]) == (11, 90)


def test_a_few_decisions_do_not_hide_the_traffic_of_many_results(config, tmp_path):
    report = report_of(routed_file(config, SENT[:1], tmp_path), translated(config, SENT), "-c", config)
    assert report["total"]["documents"] == 6


def test_an_engine_whose_documents_were_all_diverted_has_a_row(config, tmp_path):
    config.write_text(config.read_text().replace("price = 1000", "drained = true"))
    report = report_of(routed_file(config, SENT[:3], tmp_path), translated(config, SENT[:3]))
    assert column(report, "by_engine", "diverted") == {"general": 0, "manuals": 3}


def test_one_tenant_can_be_chosen(decisions):
    assert report_of(decisions, "--tenant", "acme")["total"]["engines"] == {"manuals": 3}


def test_decisions_of_the_first_release_are_counted_without_a_gain():
    report = report_of(ROOT / "tests/released/0.1.0/decisions.jsonl")
    assert (report["decisions"] + report["rejections"], report["gain"]) == (42, None)


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("crlf.jsonl", lambda text: text.replace("\n", "\r\n\r\n").encode("utf-8-sig")),
        ("wide.jsonl", lambda text: text.encode("utf-16")),
        ("packed.jsonl.gz", lambda text: gzip.compress(text.encode())),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_report(decisions, name, saved):
    decisions.with_name(name).write_bytes(saved(decisions.read_text()))
    assert report_of(decisions.with_name(name)) == report_of(decisions)


@pytest.mark.parametrize(
    "line",
    [b'{"id": 1, "text": "secret', b"[]", b'{"engine": 5}', b'{"schema":1,"engine":"\xff"}', b"{}", b"[" * 100_000],
    ids=range(6),
)
def test_a_bad_line_is_named_and_the_rest_is_reported(decisions, line):
    decisions.write_bytes(decisions.read_bytes() + line)
    done = cli_here("report", decisions, "--json")
    assert (done.returncode, json.loads(done.stdout)["decisions"]) == (1, 6)
    assert f"{decisions}, line 8: not a decision or a result" in done.stderr
    assert "secret" not in done.stderr + done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sent.jsonl"], "sent.jsonl, line 1: it is a document, and no decision"),
        (["nowhere.jsonl"], "nowhere.jsonl: No such file"),
        (["sent.jsonl", "--since", "01/02/2027"], "--since: write a date such as"),
        (["sent.jsonl", "--since", "1d", "--until", "2d"], "--since must come before --until"),
        (["sent.jsonl", "--html", "sent.jsonl"], "sent.jsonl exists and is no page"),
        ([], "router.toml: No such file"),
    ],
)
def test_a_mistake_is_one_line(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(write_lines(tmp_path / "sent.jsonl", [document()]).parent)
    done = cli_here("report", *arguments)
    assert (done.returncode, message in done.stderr, done.stderr.count("\n")) == (2, True, 1)


def test_no_traffic_is_an_empty_report(tmp_path):
    done = cli_here("report", write_lines(tmp_path / "empty.jsonl", []), "--html", tmp_path / "page.html")
    assert (done.returncode, done.stdout.split()[:2]) == (0, ["0", "decision(s),"])
