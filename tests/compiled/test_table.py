import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mt_router.compiled.table import ABSENT, find_all, make_table

KEYS = st.integers(-(2**63), 2**63 - 1) | st.integers(-2, 40)


def found_in(table, keys):
    values = np.empty(len(keys), np.int64)
    find_all(table, np.array(keys, np.int64), values)
    return values.tolist()


@given(st.dictionaries(KEYS, st.integers(-(2**62), 2**62)), st.lists(KEYS))
def test_a_table_answers_as_a_dictionary_does(stored, others):
    table = make_table(np.array(list(stored), np.int64), np.array(list(stored.values()), np.int64))
    assert found_in(table, [*stored, *others]) == [stored.get(key, ABSENT) for key in (*stored, *others)]


def test_keys_as_regular_as_those_of_ngrams_all_find_a_slot():
    keys = (np.arange(500)[:, None] << 32 | np.arange(500)).ravel()
    assert found_in(make_table(keys, np.arange(len(keys))), keys) == list(range(len(keys)))


def test_a_repeated_key_is_refused():
    with pytest.raises(ValueError, match="must differ"):
        make_table(np.array([7, 7]), np.arange(2))
