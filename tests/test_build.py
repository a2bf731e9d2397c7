import json

import numpy as np
import pytest

import reference
from mt_router import Router, RouterError, build, load_settings
from mt_router.profiles.corpus import encode
from mt_router.profiles.folds import assign_folds, repeated_across
from pipeline import cli
from shared_data import ROOT, lines_of, write_project
from texts import MANUALS, document

NEWS = lines_of(ROOT / "profiles/news.train.en")


def manifest(config, name="bundle"):
    return json.loads((config.parent / name / "manifest.json").read_text())


@pytest.mark.parametrize("lines", [NEWS[:3], NEWS[:1] * 500, ["."]])
def test_tiny_corpora_build_with_a_warning(tmp_path, lines):
    config = write_project(tmp_path, {"tiny": {"en": lines}, "manuals": {"en": ROOT / "profiles/manuals.train.en"}})
    assert any("tiny has only" in warning for warning in build(load_settings(config)).warnings)
    assert reference.load_models(tmp_path / "bundle/en", ["tiny"])[0].order == 3
    assert Router.from_config(config).route(document())["domain"] == "manuals"


@pytest.mark.parametrize("content", ["", "\n \n", "\u200b\n"])
def test_an_empty_corpus_fails_and_leaves_the_bundle(own_sample, content):
    before, files = manifest(own_sample), set(own_sample.parent.iterdir())
    own_sample.with_name("news.train.en").write_text(content)
    with pytest.raises(RouterError, match=r"domains\.news\.corpora\.en: the corpus is empty"):
        build(load_settings(own_sample))
    assert Router.from_config(own_sample).bundle.hash == before["hash"]
    assert set(own_sample.parent.iterdir()) == files


def test_the_same_corpora_give_the_same_hash_in_another_process(own_sample):
    before = manifest(own_sample)["hash"]
    own_sample.with_name("news.train.en").write_bytes("\r\n\r\n".join(NEWS + NEWS[:9]).encode("utf-16"))
    assert before in cli("build", "-c", own_sample).stdout
    assert not own_sample.with_name("bundle.previous").exists()


def test_twin_domains_are_reported(tmp_path):
    corpora = {
        "odd": {"en": NEWS[::2]},
        "even": {"en": NEWS[1::2]},
        "manuals": {"en": ROOT / "profiles/manuals.train.en"},
    }
    warnings = build(load_settings(write_project(tmp_path, corpora))).warnings
    assert [warning[:16] for warning in warnings if "told apart" in warning] == ["en: odd and even"]


@pytest.mark.parametrize("name", ["manifest.json", "en/news.arpa", "en/probabilities.npy", "en/calibration.json"])
@pytest.mark.parametrize("damage", ["cut", "delete"])
def test_a_damaged_bundle_is_refused_by_name(own_sample, name, damage):
    path = own_sample.parent / "bundle" / name
    path.write_bytes(path.read_bytes()[:-9]) if damage == "cut" else path.unlink()
    with pytest.raises(RouterError, match=path.name):
        Router.from_config(own_sample)


@pytest.mark.parametrize("key", ["format", "tokeniser"])
def test_a_bundle_of_another_release_is_refused(own_sample, key):
    (own_sample.parent / "bundle/manifest.json").write_text(json.dumps(manifest(own_sample) | {key: 99}))
    with pytest.raises(RouterError, match=f"has {key} 99"):
        Router.from_config(own_sample)


def test_a_folder_of_other_files_is_never_replaced(own_sample):
    with pytest.raises(RouterError, match="no part of a bundle"):
        build(load_settings(own_sample), out=own_sample.parent)
    assert own_sample.exists()


def test_candidate_diff_publish_and_rollback(own_sample):
    old, candidate = manifest(own_sample)["hash"], own_sample.with_name("candidate")
    own_sample.write_text(
        own_sample.read_text()
        .replace('"manuals.train', '"x')
        .replace('"news.train', '"manuals.train')
        .replace('"x', '"news.train')
    )
    new = build(load_settings(own_sample), out=candidate).hash
    assert manifest(own_sample)["hash"] == old != new
    found = json.loads(
        cli("diff", candidate, own_sample.with_name("documents.jsonl"), "-c", own_sample, "--json").stdout
    )
    assert {one["id"]: one["after"]["engine"] for one in found["moved"]} == {
        "manuals-1": "news", "manuals-2": "news", "news-1": "manuals", "news-2": "manuals",
    }  # fmt: skip
    assert cli("rollback", "-c", own_sample).returncode == 2
    cli("publish", candidate, "-c", own_sample)
    assert (manifest(own_sample)["hash"], manifest(own_sample, "bundle.previous")["hash"]) == (new, old)
    cli("rollback", "-c", own_sample)
    assert Router.from_config(own_sample).bundle.hash == old


@pytest.mark.parametrize(
    ("option", "extra"), [("drop_punctuation", " , ; ~"), ("drop_stop_words", " the of whereupon")]
)
def test_profiles_can_leave_tokens_out_of_js(own_sample, router, option, extra):
    own_sample.write_text(own_sample.read_text() + f"[profiles]\n{option} = true\n")
    build(load_settings(own_sample))
    dropping, texts = Router.from_config(own_sample), (MANUALS, MANUALS + extra)
    assert dropping.route(document(texts[0]))["js"] == dropping.route(document(texts[1]))["js"]
    assert router.route(document(texts[0]))["js"] != router.route(document(texts[1]))["js"]


def test_folds_share_no_documents_or_near_repeats():
    documents = np.arange(150) % 10
    folds = assign_folds(np.zeros(150, int), documents)
    assert len(set(folds)) == 5
    assert all(len(set(folds[documents == document])) == 1 for document in range(10))
    lines = [*NEWS, NEWS[1].replace("8", "12").upper()]
    repeated = repeated_across(encode(lines), assign_folds(np.zeros(151, int), np.arange(151)))
    assert np.flatnonzero(repeated).tolist() == [1, 150]
