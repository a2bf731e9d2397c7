from hypothesis import given
from hypothesis import strategies as st
from kafka.partitioner.default import murmur2

from mt_router.stream.partitioning import key_hash


@given(st.binary(max_size=40))
def test_keys_hash_as_in_other_clients(key):
    assert key_hash(key) == murmur2(key) & 0x7FFFFFFF
