import json

import pytest

from helpers import reference
from helpers.commands import cli
from helpers.shared_data import ROOT, lines_of, write_project
from helpers.texts import MANUALS, document
from mt_router import Router, RouterError, build, load_settings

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
    own_sample.with_name("bundle").joinpath("made-from.json").unlink()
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


def test_a_folder_of_other_files_is_never_replaced(own_sample):
    with pytest.raises(RouterError, match="no part of a bundle"):
        build(load_settings(own_sample), out=own_sample.parent)
    assert own_sample.exists()


@pytest.mark.parametrize(
    ("option", "extra"), [("drop_punctuation", " , ; ~"), ("drop_stop_words", " the of whereupon")]
)
def test_profiles_can_leave_tokens_out_of_js(own_sample, router, option, extra):
    own_sample.write_text(own_sample.read_text() + f"[profiles]\n{option} = true\n")
    build(load_settings(own_sample))
    dropping, texts = Router.from_config(own_sample), (MANUALS, MANUALS + extra)
    assert dropping.route(document(texts[0]))["js"] == dropping.route(document(texts[1]))["js"]
    assert router.route(document(texts[0]))["js"] != router.route(document(texts[1]))["js"]


def test_spellings_of_one_language_share_a_profile(tmp_path):
    corpora = {"news": {"eng": NEWS[:20]}, "manuals": {"en": ROOT / "profiles/manuals.train.en"}}
    build(load_settings(config := write_project(tmp_path, corpora)))
    assert Router.from_config(config).route(document())["components"] == ["news", "manuals", "background"]


def test_a_corpus_with_markup_gives_the_clean_bundle(own_sample):
    before = manifest(own_sample)["hash"]
    dressed = [f'<p class="x">{{1>{line}<1}} https://example.org/{number}</p>' for number, line in enumerate(NEWS)]
    own_sample.with_name("news.train.en").write_text("\n".join(dressed), encoding="utf-8")
    own_sample.with_name("bundle").joinpath("made-from.json").unlink()
    assert build(load_settings(own_sample)).hash == before


def test_a_corpus_in_another_language_is_reported(tmp_path):
    german = [f"Schließen Sie das Ventil {number}, bevor Sie die Abdeckung entfernen." for number in range(20)]
    config = write_project(tmp_path, {"news": {"en": NEWS[:20]}, "manuals": {"en": german}})
    (warning,) = [warning for warning in build(load_settings(config)).warnings if "mostly in" in warning]
    assert warning.startswith(f"en: manuals: {tmp_path / 'manuals.en'} seems to be mostly in de, not en")
