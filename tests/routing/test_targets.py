"""A list in `target_lang`."""

import json

import pytest

from helpers.routing import with_settings
from helpers.shared_data import ROOT, lines_of
from helpers.simulation import Simulation
from helpers.texts import MANUALS, NEWS, document
from mt_router import Rejection

ENGINES = {
    "german": {"domains": "manuals", "target_langs": ["de"]},
    "general": {"fallback": True, "target_langs": ["de", "fr"]},
}


@pytest.mark.parametrize("split", [False, True])
@pytest.mark.parametrize("source", ["en", None])
def test_each_target_gets_what_it_would_get_alone(router, split, source):
    router, targets = with_settings(router, ENGINES, routing={"split": split}), ["fr", "ja", "DE_at"]
    manuals = " ".join(lines_of(ROOT / "profiles/manuals.train.en")[:6])
    sent = document(f"<b>Stop.</b> {MANUALS}{manuals} {NEWS}", source_lang=source, metadata=2**70)
    together = list(router.route_many([sent | {"target_lang": [*targets, "FR"]}]))
    apart = [one for target in targets for one in router.route_many([sent | {"target_lang": target}])]
    assert together[1].pop("target_lang") == "ja"
    assert together == apart
    assert [one.get("engine") for one in together] == ["general", None, "german", *["general"] * split]


def test_one_decision_needs_one_target(router):
    assert router.route(document(target_lang=["de"])) == router.route(document(target_lang="de"))
    assert router.route(document(target_lang=[]))["engine"] == "manuals"
    with pytest.raises(Rejection, match="several languages"):
        router.route(document(target_lang=["de", "fr"]))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"target_lang": ["de", None]}, "invalid_document"),
        ({"target_lang": ["de", ["fr"]]}, "invalid_document"),
        ({"target_lang": ["de", "in German"]}, "invalid_document"),
        ({"target_lang": ["de"] * 201}, "too_large"),
        ({"target_lang": ["de"] * 200, "metadata": "m" * 200_000}, "too_large"),
        ({"target_lang": [f"de-{n}" for n in range(100, 200)], "text": "Go on. " * 5001}, "too_many_sentences"),
    ],
)
def test_a_bad_list_is_rejected(router, fields, cause):
    assert [one["error"] for one in router.route_many([document() | fields])] == [cause]


def test_a_dead_letter_names_only_the_target_that_failed(sample, tmp_path):
    simulation = Simulation(sample, tmp_path)
    simulation.edit("fallback = true", 'fallback = true\ntarget_langs = ["de", "fr"]')
    simulation.start()
    simulation.send(document("Hi", target_lang=["de", "ja", "fr"]))
    simulation.run(1)
    targets = [
        [json.loads(record.value)["target_lang"] for record in simulation.records(name)]
        for name in ("general", "dead-letters")
    ]
    assert (targets, simulation.causes()) == ([["de", "fr"], ["ja"]], ["no_engine"])
