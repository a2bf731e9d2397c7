"""Bundles on disk: damage, publishing and rolling back."""

import json

import pytest

from helpers.commands import cli_here
from mt_router import Router, RouterError, build, load_settings


def manifest(config, name="bundle"):
    return json.loads((config.parent / name / "manifest.json").read_text())


@pytest.mark.parametrize(
    "name", ["manifest.json", "en/news.arpa", "en/models.probabilities.npy", "en/calibration.json"]
)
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


@pytest.fixture
def hashes(own_sample):
    """Those of the live bundle, and of a candidate in which two domains have swapped corpora."""
    old, candidate = manifest(own_sample)["hash"], own_sample.with_name("candidate")
    own_sample.write_text(
        own_sample.read_text()
        .replace('"manuals.train', '"x')
        .replace('"news.train', '"manuals.train')
        .replace('"x', '"news.train')
    )
    return old, build(load_settings(own_sample), out=candidate).hash


def test_a_candidate_leaves_the_live_bundle_alone(own_sample, hashes):
    assert manifest(own_sample)["hash"] == hashes[0] != hashes[1]


def test_diff_lists_the_documents_that_a_candidate_would_move(own_sample, hashes):
    candidate = own_sample.with_name("candidate")
    found = json.loads(
        cli_here("diff", candidate, own_sample.with_name("documents.jsonl"), "-c", own_sample, "--json").stdout
    )
    assert {one["id"]: one["after"]["engine"] for one in found["moved"]} == {
        "manuals-1": "news", "manuals-2": "news", "news-1": "manuals", "news-2": "manuals",
    }  # fmt: skip


def test_there_is_no_rollback_before_a_second_bundle(own_sample):
    assert cli_here("rollback", "-c", own_sample).returncode == 2


def test_publish_keeps_the_previous_bundle_for_rollback(own_sample, hashes):
    (old, new), candidate = hashes, own_sample.with_name("candidate")
    cli_here("publish", candidate, "-c", own_sample)
    assert manifest(own_sample)["hash"] == new
    assert manifest(own_sample, "bundle.previous")["hash"] == old
    cli_here("rollback", "-c", own_sample)
    assert Router.from_config(own_sample).bundle.hash == old
