"""Tells a translation from an answer that only has the status of one."""

import re
from collections.abc import Sequence

from mt_router.messages.result import Error, Failure
from mt_router.translation.shapes import MARKS, SPELLING

# No pair of languages differs in length this much, over this many characters. Chinese has a third of English's.
_RATIO, _LONG_ENOUGH = 10, 200
_A_FEW_WORDS, _WORD = 20, re.compile(r"\w")
_NOT_IN_A_LINE = re.compile(f"[ \x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff{MARKS}{SPELLING}]+")


def one_line(answer: str) -> str:
    """Strip an answer, and make a space of any line end or control character in it."""
    return (answer if answer.isprintable() else _NOT_IN_A_LINE.sub(" ", answer)).strip()


def checked(texts: Sequence[str], answers: object) -> list[str]:
    """Return the answers, each on one line, if there is a plausible one for each text. Raises `Failure`."""
    if not isinstance(answers, list | tuple) or len(answers) != len(texts):
        count = len(answers) if isinstance(answers, list | tuple) else "no list of"
        raise Failure(Error.BAD_ANSWER, f"it returned {count} texts for {len(texts)}")
    lines = [one_line(answer) if isinstance(answer, str) else "" for answer in answers]
    for text, answer in zip(texts, lines, strict=True):
        if not answer or (len(text) >= _A_FEW_WORDS and not _WORD.search(answer)):
            raise Failure(Error.BAD_ANSWER, "it returned an empty translation")
        if len(text) >= _LONG_ENOUGH and _RATIO * len(answer) < len(text):
            raise Failure(Error.BAD_ANSWER, f"its answer is cut off, at {len(answer)} characters for {len(text)}")
        if len(answer) > _RATIO * len(text) + 5 * _LONG_ENOUGH:
            raise Failure(Error.BAD_ANSWER, f"its answer runs on, to {len(answer)} characters for {len(text)}")
    return lines
