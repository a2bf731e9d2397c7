"""The key hash of Kafka's Java client. kafka-python's own costs as much as tokenising a document."""

from mt_router.compiled.jit import kernel

_SEED, _MIX, _WORD = 0x9747B28C, 0x5BD1E995, 0xFFFFFFFF


@kernel
def key_hash(key: bytes) -> int:
    """Hash a key with MurmurHash2, without the sign bit."""
    whole = len(key) // 4 * 4
    state = _SEED ^ len(key)
    for at in range(0, whole, 4):
        word = (key[at] | key[at + 1] << 8 | key[at + 2] << 16 | key[at + 3] << 24) * _MIX & _WORD
        state = (state * _MIX ^ (word ^ word >> 24) * _MIX) & _WORD
    if whole < len(key):
        for at in range(whole, len(key)):
            state ^= key[at] << 8 * (at - whole)
        state = state * _MIX & _WORD
    state = (state ^ state >> 13) * _MIX & _WORD
    return (state ^ state >> 15) & 0x7FFFFFFF
