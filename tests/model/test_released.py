"""A bundle and a router.toml of any released version open without their corpora, and route as they did."""

import json
import shutil
import tarfile

import pytest

from helpers.commands import cli_here
from helpers.shared_data import ROOT, lines_of
from helpers.texts import document
from mt_router import Router, RouterError
from mt_router.engine import TargetMixture
from mt_router.model import migration
from mt_router.model.manifest import read_manifest, write_manifest
from mt_router.text import tokeniser

RELEASES = sorted(path for path in (ROOT / "tests/released").iterdir() if path.is_dir())


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def released(request, tmp_path):
    """The release's router.toml, beside its unpacked bundle."""
    folder = shutil.copytree(request.param, tmp_path / "released")
    with tarfile.open(folder / "bundle.tar.xz") as archive:
        archive.extractall(folder)
    assert not list(folder.glob("*.train.*"))
    return folder / "router.toml"


def close_to(expected, tolerance=1e-5):
    """Processors differ in the last digits of scores, and more in weights, whose search ends within a bound."""
    if isinstance(expected, dict):
        return {key: close_to(value, 0.02 if key == "weights" else 1e-3) for key, value in expected.items()}
    if isinstance(expected, list):
        return [close_to(value, tolerance) for value in expected]
    return pytest.approx(expected, abs=tolerance) if isinstance(expected, float) else expected


def routed(config):
    printed = cli_here("route", "-c", config, config.with_name("documents.jsonl")).stdout
    return list(map(json.loads, printed.splitlines()))


def stored_decisions(config):
    return list(map(json.loads, lines_of(config.with_name("decisions.jsonl"))))


def test_it_gives_the_decisions_that_it_gave(released):
    for found, stored in zip(routed(released), stored_decisions(released), strict=True):
        assert {name: found[name] for name in stored} == close_to(stored)  # A later release may add fields.


def test_it_finds_documents_as_novel_as_it_did(released):
    router, stored = Router.from_config(released), json.loads(released.with_name("novelty.json").read_text())
    chosen = router.choose_records(released.with_name("documents.jsonl").read_bytes().splitlines())
    assessments = [choices[0].assessment for choices in chosen if isinstance(choices, list)]
    found = {one.document.fields()["id"]: one.novelty for one in assessments if one.batch}
    assert found == pytest.approx(stored, abs=0.01)


def test_it_tokenises_as_it_did(released):
    rules = Router.from_config(released).bundle.profiles["en"].tokeniser
    stored = json.loads(released.with_name("tokens.json").read_text(encoding="utf-8"))
    assert {text: " ".join(rules.tokenise([text]).spell()) for text in stored} == stored


def test_an_engine_can_mix_its_models(released):
    mixture, decision = TargetMixture(released.with_name("bundle"), "en"), stored_decisions(released)[0]
    own, background = (mixture.weights(decision, weighting=one) for one in ("document", "background"))
    assert mixture.score("Close the valve.", own) > mixture.score("Close the valve.", background)


def test_it_can_be_published_over_a_new_bundle_and_rolled_back_to(released, own_sample):
    stored = stored_decisions(released)[0]["bundle"]
    assert stored in cli_here("publish", released.with_name("bundle"), "-c", own_sample).stdout
    cli_here("build", "-c", own_sample)
    assert stored in cli_here("rollback", "-c", own_sample).stdout
    assert Router.from_config(own_sample).route(document())["bundle"] == stored


def test_opening_it_changes_no_file(released):
    before = {path: path.read_bytes() for path in released.parent.rglob("*") if path.is_file()}
    Router.from_config(released)
    assert {path: path.read_bytes() for path in released.parent.rglob("*") if path.is_file()} == before


def test_every_format_has_a_step_to_the_next():
    assert migration.readable_formats() == list(range(1, migration.FORMAT + 1))


def test_each_step_since_a_bundles_format_is_applied_in_order(own_sample, router, monkeypatch):
    """The bundle is made to look two formats old, with an array that each step must rename."""
    folder, first = own_sample.with_name("bundle"), migration.FORMAT

    def renaming(old, new):
        return lambda stored: stored._replace(arrays={new if k == old else k: v for k, v in stored.arrays.items()})

    (folder / "en/stop_words.npy").rename(folder / "en/oldest.npy")
    write_manifest(folder, read_manifest(folder)["languages"])
    monkeypatch.setattr(migration, "FORMAT", first + 2)
    with pytest.raises(RouterError, match=f"has format {first} and this release reads"):
        Router.from_config(own_sample)
    monkeypatch.setitem(migration.STEPS, first, renaming("oldest", "older"))
    monkeypatch.setitem(migration.STEPS, first + 1, renaming("older", "stop_words"))
    migrated = Router.from_config(own_sample).route(document())
    assert migrated == router.route(document()) | {"bundle": read_manifest(folder)["hash"]}


def test_a_bundle_that_lacks_a_table_says_so(own_sample):
    (folder := own_sample.with_name("bundle")).joinpath("en/shares.dense.npy").unlink()
    write_manifest(folder, read_manifest(folder)["languages"])
    with pytest.raises(RouterError, match=r"lacks the table shares\.dense; run `mt-router build`"):
        Router.from_config(own_sample)


def test_a_bundle_keeps_its_own_masks_when_later_ones_are_added(own_sample, router, monkeypatch):
    monkeypatch.setitem(tokeniser.MASKS, "later/3", lambda texts, _: [" " * len(text) for text in texts])
    monkeypatch.setattr(tokeniser, "LATEST", "later/3")
    assert Router.from_config(own_sample).route(document()) == router.route(document())
    write_manifest(folder := own_sample.with_name("bundle"), read_manifest(folder)["languages"])
    assert Router.from_config(own_sample).route(document())["reason"] == "too_short"


def test_a_bundle_reads_text_by_the_rules_that_it_stores(own_sample, router):
    text, folder = "Close the valve. Remove the filter.", own_sample.with_name("bundle")
    entries = read_manifest(folder)["languages"]
    entries["en"]["text_rules"]["abbreviations"] += " valve"
    write_manifest(folder, entries)
    assert len(router.route(document(text))["sentences"]) == 2
    assert len(Router.from_config(own_sample).route(document(text))["sentences"]) == 1


def test_it_takes_markdown_and_other_spellings_of_its_language(released):
    router, text = Router.from_config(released), "Close the valve and remove the filter."
    dressed = document(f"**{text}**\n\n    code", source_lang="eng", format="markdown")
    assert router.route(dressed)["js"] == router.route(document(text))["js"]


def test_a_broad_engine_needs_a_bundle_that_can_tell_subjects(released):
    released.write_text(released.read_text().replace("[engines.news]", '[engines.news]\nreach = "broad"'))
    with pytest.raises(RouterError, match=r"engines\.news\.reach: a bundle of format 1 .* run `mt-router build`"):
        Router.from_config(released)
