"""Brings a profile of an earlier bundle format up to the present one, as it is loaded.

A migration works in memory, from the bundle alone. It needs no corpus and writes no file, so the bundle keeps its
hash, and workers of the earlier release can go on reading the same folder.

To change what a bundle stores, or what its numbers mean, raise `FORMAT` and add the step from the format before.
The bundles in tests/released must then route as they did. A step also runs on the manifest's entry alone, with no
arrays, for engines that load only the ARPA files.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.compiled.rows import Rows
from mt_router.compiled.table import ABSENT, Table, make_table
from mt_router.model.evidence import Features
from mt_router.model.lookup import ModelTables, with_places
from mt_router.model.naming import by_name
from mt_router.model.scorer import Arrays
from mt_router.model.terms import NO_TABLE
from mt_router.text.rules import TextRules

FORMAT = 2  # what `build` writes


class StoredProfile(NamedTuple):
    """One language's checked files, in the shape that their format gives them."""

    entry: dict[str, Any]  # its part of the manifest
    arrays: dict[str, Array]  # its .npy files, by stem
    calibration: dict[str, Any]


_FORMAT_1_RULES = TextRules(
    abbreviations="""mr mrs dr prof st mt vs cf viz approx incl excl dept gov sen rev lt sgt capt messrs
        bzw ca vgl ggf evtl inkl zzgl bspw sog gem hr hrn bzgl mio mrd mme mlle sr sra srta dra ud uds
        aprox ej dott ing avv dhr mevr bijv ул проф см""",
    before_numbers="""fig figs no nos nr art arts para sec sect ch chap vol pp eq ref tab ver tel max min
        est ext abb abs bd kap rn ziff anh abl env pág núm pag рис стр
        jan feb mar apr jun jul aug sep sept oct okt nov dec dez""",
    before_ordinals="am im vom zum zur beim ins der die das den dem des jeden jedem jeder ihrem seinem",
    after_ordinals="""januar jänner februar märz april mai juni juli august september oktober november dezember
        jahrhundert jahrhunderts""",
)


def _rehashed(slots: Array, rows: int) -> Table:
    """Convert a hash table of format 1, which is one array of (key, row) slots."""
    return with_places(make_table(*slots[slots[:, 1] != ABSENT].T.copy()), np.arange(rows))


def _tables_of_format_1(old: dict[str, Array], domains: int) -> Arrays:
    """Take its tables as ones in which every row is dense, and add those that it lacked."""
    probabilities = old["probabilities"]
    probabilities[:, domains + 1 :] = 0
    vocabulary, ngrams = (_rehashed(old[name], len(probabilities)) for name in ("vocabulary", "ngrams"))
    features = map(Rows.all_dense, (old["term_evidence"], NO_TABLE, old["gram_evidence"]))
    return Arrays(
        old["stop_words"],
        Rows.all_dense(old["shares"]),
        Rows.all_dense(old["equal_shares"]),
        ModelTables(vocabulary, ngrams, probabilities, old["backoffs"], NO_TABLE.ravel()),
        Features(old["familiarity"], *features),
        NO_TABLE,
    )


def _from_format_1(stored: StoredProfile) -> StoredProfile:
    """Write down the one set of rules that format 1 had for all languages, and convert its tables."""
    rules = _FORMAT_1_RULES._replace(split_clitics=stored.entry["split_clitics"])
    arrays = dict(by_name(_tables_of_format_1(stored.arrays, len(stored.entry["domains"])))) if stored.arrays else {}
    entry = stored.entry | {"text_rules": rules._asdict(), "takes_shortcuts": False}
    return stored._replace(entry=entry, arrays=arrays)


STEPS: dict[int, Callable[[StoredProfile], StoredProfile]] = {1: _from_format_1}  # format -> the step to the next


def readable_formats() -> list[int]:
    """List the formats that this release opens."""
    return [*sorted(STEPS), FORMAT]


def migrate(stored: StoredProfile, from_format: int) -> StoredProfile:
    """Apply, in order, each step between `from_format` and the present format."""
    for earlier in range(from_format, FORMAT):
        stored = STEPS[earlier](stored)
    return stored
