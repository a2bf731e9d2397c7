"""Words around a full stop that show it does not end the sentence."""

from functools import cache

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.compiled.table import make_table
from mt_router.text.tokeniser import Tokeniser

ALWAYS, BEFORE_NUMBER, BEFORE_ORDINAL, MONTH = 1, 2, 4, 8

_WORDS = {
    ALWAYS: """mr mrs dr prof st mt vs cf viz approx incl excl dept gov sen rev lt sgt capt messrs
        bzw ca vgl ggf evtl inkl zzgl bspw sog gem hr hrn bzgl mio mrd mme mlle sr sra srta dra ud uds
        aprox ej dott ing avv dhr mevr bijv ул проф см""",
    BEFORE_NUMBER: """fig figs no nos nr art arts para sec sect ch chap vol pp eq ref tab ver tel max min
        est ext abb abs bd kap rn ziff anh abl env pág núm pag рис стр
        jan feb mar apr jun jul aug sep sept oct okt nov dec dez""",
    BEFORE_ORDINAL: "am im vom zum zur beim ins der die das den dem des jeden jedem jeder ihrem seinem",
    MONTH: """januar jänner februar märz april mai juni juli august september oktober november dezember
        jahrhundert jahrhunderts""",
}


@cache
def abbreviation_table() -> Array:
    """Return a hash table from a word's hash to its roles."""
    words = sorted({word for listed in _WORDS.values() for word in listed.split()})
    roles = np.array([sum(role for role in _WORDS if word in _WORDS[role].split()) for word in words])
    table = make_table(Tokeniser().tokenise(words).hashes)
    filled = table[:, 1] >= 0
    table[filled, 1] = roles[table[filled, 1]]
    return table
