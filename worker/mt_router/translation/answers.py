"""Tells a translation from an answer that only has the status of one."""

from collections.abc import Sequence

from mt_router.messages.result import Error, Failure

# No pair of languages differs in length this much, over this many characters. Chinese has a third of English's.
_RATIO, _LONG_ENOUGH = 10, 200


def checked(texts: Sequence[str], answers: object) -> list[str]:
    """Return the answers, if there is a plausible one for each text. Raises `Failure`."""
    if not isinstance(answers, list | tuple) or len(answers) != len(texts):
        count = len(answers) if isinstance(answers, list | tuple) else "no list of"
        raise Failure(Error.BAD_ANSWER, f"it returned {count} texts for {len(texts)}")
    for text, answer in zip(texts, answers, strict=True):
        if not isinstance(answer, str) or not answer.strip():
            raise Failure(Error.BAD_ANSWER, "it returned an empty translation")
        if len(text) >= _LONG_ENOUGH and _RATIO * len(answer) < len(text):
            raise Failure(Error.BAD_ANSWER, f"its answer is cut off, at {len(answer)} characters for {len(text)}")
        if len(answer) > _RATIO * len(text) + 5 * _LONG_ENOUGH:
            raise Failure(Error.BAD_ANSWER, f"its answer runs on, to {len(answer)} characters for {len(text)}")
    return list(answers)
