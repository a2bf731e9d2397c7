from hypothesis import given
from hypothesis import strategies as st

from mt_router.routing.json_lines import split_lines


@given(st.sampled_from(["utf-8", "utf-16"]), st.sampled_from(["\n", "\r\n", "\r"]), st.integers(4, 30))
def test_lines_do_not_depend_on_how_bytes_arrive(encoding, ending, block):
    data = ending.join(["é1", "", "x" * 99, "\u2028"]).encode(encoding)
    batches = split_lines([data[first : first + block] for first in range(0, len(data), block)], 20)
    (one, first), (three, long), (four, last) = [pair for lines in batches for pair in zip(*lines, strict=True)]
    assert one == 1
    assert three == 3
    assert four == 4
    assert first.decode() == "é1"
    assert last.decode() == "\u2028"
    assert 20 < len(long) < 99
