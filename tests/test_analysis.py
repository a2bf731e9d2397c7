"""evaluate, quality, explain, compare, cluster and the target mixture, as a user runs them."""

import csv
import json
from collections import Counter

import numpy as np
import pytest
import sacrebleu
from scipy.spatial import distance

import reference
from mt_router import Router, build, load_settings, tokenise
from mt_router.analysis.discovery import Method, discover
from mt_router.analysis.measures import all_measures
from mt_router.engine import TargetMixture
from pipeline import cli
from shared_data import ROOT, corpus, lines_of, write_project
from texts import MANUALS, NEWS, document

SAMPLE = {name: lines_of(ROOT / f"profiles/{name}.train.en") for name in ("government", "manuals", "news")}
FOUR = ("medical", "law", "it", "koran")


def mirrored(lines):
    """A made-up target language."""
    return [" ".join(word[::-1] for word in line.split()) for line in lines]


def write(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Each specialist translates its own domain perfectly. Otherwise engines drop the last three words."""
    folder = tmp_path_factory.mktemp("bilingual")
    config = write_project(
        folder, {name: {"en": lines[:120], "de": mirrored(lines[:120])} for name, lines in SAMPLE.items()}
    )
    build(load_settings(config))
    for name, lines in SAMPLE.items():
        write(folder / f"held/{name}.test.en", lines[118:])
        truth = lines_of(write(folder / f"held/{name}.test.de", mirrored(lines[118:])))
        for engine in (*SAMPLE, "general"):
            write(
                folder / f"engines/{engine}/{name}.test.de",
                truth if engine == name else [line.rsplit(" ", 3)[0] for line in truth],
            )
    return config


def bleu_options(project):
    return (
        "-c",
        project,
        project.parent / "held",
        "--lang",
        "en",
        "--target-lang",
        "de",
        "--translations",
        project.parent / "engines",
    )


def test_evaluate_reports_rates_bleu_and_a_self_contained_page(project, tmp_path):
    unknown = write(tmp_path / "<b>.txt", ["xkq zzvb wprt qqj"] * 3)
    report = json.loads(cli("evaluate", *bleu_options(project), "--json", "--html", tmp_path / "report.html").stdout)
    assert report["seen_lines"] == 6
    row = next(row for row in report["results"] if (row["rule"], row["lines"]) == ("calibrated", 3))
    assert (row["documents"], row["accuracy"]["value"], row["wrong_specialist"]["value"]) == (30, 1, 0)
    assert row["accuracy"]["low"] == pytest.approx(30 / (30 + 1.96**2), abs=1e-3)
    hypotheses, truths = (
        [line for name in SAMPLE for line in lines_of(project.parent / f"{folder}/{name}.test.de")]
        for folder in ("engines/general", "held")
    )
    assert report["bleu"]["engines"]["general"]["value"] == pytest.approx(
        sacrebleu.corpus_bleu(hypotheses, [truths]).score
    )
    assert report["bleu"]["true_labels"]["value"] == pytest.approx(100)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert (page.count("data:image/svg+xml"), "://" in page) == (5, False)
    done = cli("evaluate", "-c", project, "--lang", "en", f"other={unknown}", "--html", tmp_path / "report.html")
    assert "Unknown, fallback" in done.stdout
    assert "&lt;b&gt;.txt" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_quality_table_appends_to_the_configuration(project):
    extended = project.with_name("rated.toml")
    extended.write_text(project.read_text() + cli("quality", *bleu_options(project), "--split", "test").stdout)
    quality = load_settings(extended).quality
    assert quality["news"]["news"] == 100 > quality["general"]["news"]
    assert Router.from_config(extended).route(document(NEWS))["engine"] == "news"


def test_explain(sample):
    found = json.loads(cli("explain", "-c", sample, "--json", stdin=json.dumps(document())).stdout)
    assert {"valve", "filter", "check"} & {word for word, _ in found["words"]["manuals"]}
    shown = cli("explain", "-c", sample, "--lang", "en", "--text", f"{MANUALS}[red]\x1b[2J {NEWS}").stdout
    assert ("[red]" in shown, "\x1b" in shown, "news        Witnesses told" in shown) == (True, False, True)


def test_output_is_utf8_whatever_the_locale(sample):
    done = cli("explain", "-c", sample, "--lang", "en", "--text", "Open 阀门 now", env={"PYTHONIOENCODING": "cp1252"})
    assert "阀门" in done.stdout, done.stderr


def test_check_engine_sees_a_translation_leave_its_domain(project):
    def same(translation):
        files = (project.parent / "held" / name for name in ("news.test.en", translation))
        return json.loads(
            cli("check-engine", *files, "-c", project, "--lang", "en", "--target-lang", "de", "--json").stdout
        )["same_nearest_domain"]

    assert (same("news.test.de"), same("manuals.test.de")) == (True, False)


def test_source_weights_carry_over_to_the_target(project):
    mixture, decision = (
        TargetMixture(project.parent / "bundle", "de-AT"),
        Router.from_config(project).route(document(MANUALS + NEWS)),
    )
    right, wrong = mirrored(["Check the filter and close the valve.", "The Committee shall report to the Council."])
    weights = mixture.weights(decision, 0, "hybrid")
    assert mixture.score(right, weights) > mixture.score(right, mixture.weights(decision, 0, "background"))
    assert mixture.rerank([(wrong, -1.0), (right, -1.0)], weights)[0][0] == right
    assert mixture.weights(
        {"components": ["news", "other", "background"], "weights": [0.5, 0.3, 0.2], "sentences": []}
    ).tolist() == [0, 0, 0.5, 0.5]


def test_measures():
    first, second = np.array([3, 1, 0, 0]), np.array([1, 1, 2, 0])
    p, q, found = first / 4, second / 4, all_measures(first, second)
    assert found["js"] == pytest.approx(distance.jensenshannon(p, q, 2) ** 2)
    assert [1 - found["cosine"], found["variational"], found["euclidean"]] == pytest.approx(
        [f(p, q) for f in (distance.cosine, distance.cityblock, distance.euclidean)]
    )
    assert found["kl"] == pytest.approx((3.5 * np.log2(3.5 / 1.5) + 0.5 * np.log2(0.5 / 2.5)) / 5.5)
    assert found["skew"] == pytest.approx(0.75 * np.log2(0.75 / 0.255))
    assert found["renyi"] == pytest.approx(found["kl"], rel=0.02)
    assert found["bhattacharyya"] == pytest.approx(-np.log2(np.sqrt(3 / 16) + 0.25))
    assert all_measures(np.array([1, 0]), np.array([0, 1]))["bhattacharyya"] is None


def test_compare_two_corpora():
    files = [ROOT / f"profiles/{name}.train.en" for name in ("news", "manuals")]
    counts = [Counter(token for line in lines_of(file) for token in tokenise(line)) for file in files]
    plain, dropped = (
        json.loads(cli("compare", *files, "--lang", "en", "--json", *options).stdout)
        for options in ([], ["--drop-punctuation", "--drop-stop-words", "--sort", "alphabet"])
    )
    assert plain["js"] == pytest.approx(reference.js(counts[0], counts[1], counts[1].total()))
    assert (plain["a"]["tokens"], plain["types"]["shared"]) == (counts[0].total(), len(counts[0] & counts[1]))
    assert [one["word"] for one in plain["words"]["shared"][:2]] == ["the", "."]
    assert dropped["js"] > plain["js"]
    assert (words := [one["word"] for one in dropped["words"]["only_a"]]) == sorted(words)


def test_compare_all_pairs(tmp_path):
    files = [write(tmp_path / f"={name}$^$.txt", lines) for name, lines in SAMPLE.items()]
    options = ("--sizes", "300,900", "--csv", tmp_path / "js.csv", "--heat-map", tmp_path / "js.png")
    small, _, large = (
        np.array(m["js"])
        for m in json.loads(cli("compare", *files, "--lang", "en", "--json", *options).stdout)["matrices"]
    )
    assert large.argmin(axis=1).tolist() == [0, 1, 2]
    assert (large < small).all()
    assert next(csv.reader(lines_of(tmp_path / "js.csv")))[3].startswith("'=government")
    assert (tmp_path / "js.png").read_bytes().startswith(b"\x89PNG")


def purity(labels, truth):
    return sum(np.bincount(truth[labels == label]).max() for label in set(labels)) / len(truth)


@pytest.fixture(scope="module")
def memory(shared):
    order = np.random.default_rng(0).permutation(20_000)
    sides = {
        side: np.array([line for d in FOUR for line in corpus("opus-de-en", d, "train", side)], object)[order].tolist()
        for side in ("en", "de")
    }
    return sides, order // 5000


def test_cluster_finds_the_domains_and_its_output_builds(memory, tmp_path):
    sides, truth = memory
    files = [write(tmp_path / side, lines) for side, lines in sides.items()]
    cli("cluster", *files, "--source-lang", "en", "--target-lang", "de", "-k", 4, "--out", tmp_path / "out")
    labels = np.array(lines_of(tmp_path / "out/labels.txt"), int)
    assert purity(labels, truth) >= 0.92
    assert lines_of(tmp_path / "out/cluster-2.de.txt") == [
        line for line, label in zip(sides["de"], labels, strict=True) if label == 2
    ]
    assert "commission" in (tmp_path / "out/words.txt").read_text(encoding="utf-8")
    assert (discover(sides, 4, Method.LIKELIHOOD).labels == labels).all()
    assert len(build(load_settings(tmp_path / "out/router.toml")).corpora) == 8


@pytest.mark.parametrize(
    ("method", "floor"), [(Method.LIKELIHOOD, 0.92), (Method.DIRECT, 0.35), (Method.DEV, 0.7), (Method.TEST, 0.7)]
)
def test_each_method_works_on_source_text_alone(memory, method, floor):
    sides, truth = memory
    guide = {"en": sides["en"][:3000]} if method in (Method.DEV, Method.TEST) else None
    assert purity(discover({"en": sides["en"]}, 4, method, guide).labels, truth) > floor


def test_cluster_suggests_k_and_labels_every_line(tmp_path):
    source = write(tmp_path / "all.txt", ["", *(line for lines in SAMPLE.values() for line in lines)])
    assert "Suggested k" in cli("cluster", source, "--source-lang", "en", "--out", tmp_path / "out").stdout
    assert len(lines_of(tmp_path / "out/labels.txt")) == 451
    uneven = cli(
        "cluster",
        source,
        write(tmp_path / "b", ["x"]),
        "--source-lang",
        "en",
        "--target-lang",
        "de",
        "--out",
        tmp_path / "out",
    )
    assert "has 451 lines" in uneven.stderr
