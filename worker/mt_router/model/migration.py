"""Brings a profile of an earlier bundle format up to the present one, as it is loaded.

A migration works in memory, from the bundle alone. It needs no corpus and writes no file, so the bundle keeps its
hash, and workers of the earlier release can go on reading the same folder.

To change what a bundle stores, or what its numbers mean, raise `FORMAT` and add the step from the format before.
The bundles in tests/released must then route as they did. A step also runs on the manifest's entry alone, with no
arrays, for engines that load only the ARPA files.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from mt_router.compiled.jit import Array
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


def _from_format_1(stored: StoredProfile) -> StoredProfile:
    """Write down the one set of rules that format 1 had for all languages, and add the tables that it lacked."""
    rules = _FORMAT_1_RULES._replace(split_clitics=stored.entry["split_clitics"])
    lacking = dict.fromkeys(("word_keyness", "gram_keyness", "corrections"), NO_TABLE)
    return stored._replace(entry=stored.entry | {"text_rules": rules._asdict()}, arrays=stored.arrays | lacking)


STEPS: dict[int, Callable[[StoredProfile], StoredProfile]] = {1: _from_format_1}  # format -> the step to the next


def readable_formats() -> list[int]:
    """List the formats that this release opens."""
    return [*sorted(STEPS), FORMAT]


def migrate(stored: StoredProfile, from_format: int) -> StoredProfile:
    """Apply, in order, each step between `from_format` and the present format."""
    for earlier in range(from_format, FORMAT):
        stored = STEPS[earlier](stored)
    return stored
