"""Tables of many domains keep what matters of each row, in a size that goes with the text."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers.shared_data import ROOT, lines_of, write_project
from helpers.texts import document
from mt_router import Router, RouterError, build, load_settings
from mt_router.compiled.rows import sum_runs
from mt_router.engine import TargetMixture
from mt_router.model.measures import width_for
from mt_router.training.packing import FeatureValues, pack_features

LINES = [line for path in sorted(ROOT.glob("profiles/*.train.en")) for line in lines_of(path)]


def unpacked(table, rows, domains):
    """Each row alone, with what it adds to all domains alike put into their lanes."""
    sums = sum_runs(table, np.array(rows, np.int32), np.arange(len(rows) + 1)).reshape(
        len(rows), -1, width_for(domains)
    )
    sums[:, :, :domains] += sums[:, :, domains + 1 : domains + 2].sum(axis=2, keepdims=True)
    return sums[:, :, : domains + 1]


@given(st.integers(0, 2**32 - 1), st.sampled_from([7, 14, 30, 31, 120]), st.integers(1, 2))
def test_a_row_that_differs_only_in_its_own_domains_is_kept_whole(seed, domains, sections):
    random, values = np.random.default_rng(seed), np.zeros((50, sections, width_for(domains)), np.float32)
    is_own = random.random((50, 1, domains)) < random.random((50, 1, 1)) ** 4
    values[:, :, :domains] = random.normal(size=(50, sections, 1)) + is_own * random.uniform(
        1, 2, (50, sections, domains)
    )
    values[:, :, domains], values[0] = random.random((50, sections)), 0
    table = pack_features(FeatureValues(values.copy(), is_own.sum(axis=(1, 2))), domains)
    assert unpacked(table, [*range(50), -1], domains) == pytest.approx(
        values[[*range(50), 0], :, : domains + 1], abs=1e-3
    )


def test_a_rare_row_keeps_its_most_telling_domains_and_the_mean_of_the_rest():
    values = np.zeros((1, 1, width_for(100)), np.float32)
    values[0, 0, :7] = [9, -5, 4, 3, 0.5, 0.3, 0.16]
    (found,) = unpacked(pack_features(FeatureValues(values, np.array([1])), 100), [0], 100)[0]
    assert found[:100] == pytest.approx([9, -5, 4, 3, *[0.01] * 96], abs=1e-3)


def built(folder, domains, extra=""):
    corpora = {f"d{part}": {"en": own.tolist()} for part, own in enumerate(np.array_split(LINES, domains))}
    build(load_settings(config := write_project(folder, corpora, extra=extra)))
    return config


def test_the_same_text_in_four_times_as_many_domains_takes_little_more_room(tmp_path):
    folders = [built(tmp_path / str(domains), domains).with_name("bundle") for domains in (40, 160)]
    few, many = (sum(path.stat().st_size for path in folder.rglob("*.npy")) for folder in folders)
    assert many < 1.3 * few


def test_a_bundle_without_arpa_files_routes_alike_and_tells_an_engine_what_it_lacks(own_sample, router):
    own_sample.write_text(own_sample.read_text() + "[profiles]\narpa_files = false\n")
    built_hash = build(load_settings(own_sample)).hash
    assert not list(own_sample.with_name("bundle").rglob("*.arpa"))
    assert Router.from_config(own_sample).route(document()) == router.route(document()) | {"bundle": built_hash}
    with pytest.raises(RouterError, match=r"no ARPA models; set profiles\.arpa_files = true"):
        TargetMixture(own_sample.with_name("bundle"), "en")
