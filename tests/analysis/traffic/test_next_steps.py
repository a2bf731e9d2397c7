"""New domains and drift, on real text, and the page that shows them."""

import json
import shlex

import pytest
from selenium.webdriver.common.by import By

from helpers.commands import cli_here
from helpers.reporting import report_of, routed_file, write_lines
from helpers.shared_data import genre_files, lines_of, runs_of, unseen_test_lines
from helpers.texts import document


def runs(source, count, length=5):
    (path,) = (path for path in genre_files("en") if source in path.name)
    return [document(run) for run in runs_of(lines_of(path), length)[:count]]


def familiar(length=5):
    return [document(run) for lines in unseen_test_lines("en").values() for run in runs_of(lines, length)]


def about_text(report):
    return [step for step in report["next_steps"] if step["kind"] in ("new_domain", "drift")]


@pytest.mark.parametrize("length", [1, 5, 20])
def test_familiar_traffic_has_no_new_domain_and_no_drift(real_project, tmp_path, length):
    config = real_project("en")
    assert about_text(report_of(routed_file(config, familiar(length), tmp_path), "-c", config)) == []


def test_each_foreign_source_is_a_group_whose_command_exports_it(real_project, tmp_path, monkeypatch):
    config, cooking, banking = real_project("en"), runs("basedcooking", 120), runs("hkma", 60)
    decisions = routed_file(config, familiar() + banking + cooking, tmp_path)
    first, second = about_text(report_of(decisions, "-c", config, "--words"))
    assert [first["documents"], second["documents"]] == pytest.approx([120, 60], abs=12)
    assert ("minutes" in first["words"], "hkma" in second["words"]) == (True, True)

    monkeypatch.chdir(tmp_path)
    done = cli_here(*shlex.split(first["command"])[1:], "--html", "page.html")
    exported, recipes = lines_of("samples/group-1.en.txt"), {line for one in cooking for line in one["segments"]}
    assert sum(line in recipes for line in exported) > 0.95 * len(exported) > 400
    unasked = done.stdout + done.stderr + (tmp_path / "page.html").read_text() + json.dumps(report_of(decisions))
    assert "hkma" not in unasked.lower()
    assert "exists" in cli_here(*shlex.split(first["command"])[1:]).stderr


def test_a_domain_drifts_when_its_subject_comes_from_another_source(real_project, tmp_path):
    config, others = real_project("en"), familiar(10)[::2]
    steps = about_text(report_of(routed_file(config, others + runs("medline.", 100, 10), tmp_path), "-c", config))
    assert [step["name"] for step in steps if step["kind"] == "drift"] == ["medical"]
    assert "on the subject of 'medical'" in next(step["finding"] for step in steps if step["kind"] == "new_domain")


@pytest.mark.server
def test_the_page_needs_nothing_else_and_what_senders_wrote_stays_text(router, tmp_path, browser):
    hostile = '"><img src=x onerror=alert(1)>{{ 7 * 7 }}'
    sent = (
        document(f"<b>Zebras graze</b> &lt;script&gt; beneath {number} moons.", format="html") for number in range(30)
    )
    decisions = [one | {"tenant": hostile, "engine": hostile} for one in router.route_many(sent)]
    for number, one in enumerate(decisions):
        one["text"] += f" Herd{'abcdefghijklmnopqrstuvwxyzäöüß'[number]}"
    dump = ({"ts": 86_400_000 * (1 + number % 3), "payload": json.dumps(one)} for number, one in enumerate(decisions))
    page = tmp_path / "page.html"
    assert cli_here("report", write_lines(tmp_path / "<i>.jsonl", dump), "--words", "--html", page).returncode == 0
    browser.get(page.as_uri())
    assert browser.find_elements(By.CSS_SELECTOR, "img, script, link, iframe, [src], [href], pre i") == []
    assert [cell.text for cell in browser.find_elements(By.CSS_SELECTOR, "td:first-child")].count(hostile) == 2
    words = [word.text for word in browser.find_elements(By.CSS_SELECTOR, ".steps bdi")]
    assert ("zebras" in words, any(word.startswith("herd") for word in words)) == (True, False)
    assert [bar.size["height"] > 100 for bar in browser.find_elements(By.CSS_SELECTOR, ".days i")] == 3 * [True]


@pytest.mark.parametrize("language", ["en", "zh", "tlh"])
@pytest.mark.parametrize(
    "text", ["https://example.com/{}", "{}", "x{0} y{0} z{0}", "泵{}号已关闭", "<b>", "Qapla {} jaj"]
)
def test_fallback_traffic_with_few_words_or_none_is_reported(router, tmp_path, language, text):
    decision = router.route(document()) | {"reason": "unknown_domain", "source_lang": language}
    decisions = (decision | {"text": text.format(number) + " " * number} for number in range(150))
    report = report_of(
        write_lines(tmp_path / "odd.jsonl", decisions), "--words", "-c", router.settings.folder / "router.toml"
    )
    assert report["total"]["reasons"] == {"unknown_domain": 150}
    assert all(step["words"] for step in report["next_steps"] if step["kind"] == "new_domain")
