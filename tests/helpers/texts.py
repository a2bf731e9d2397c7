"""Model-written texts that the sample's domains should claim."""

from hypothesis import strategies as st

ANY_TEXT = st.text(st.characters() | st.sampled_from(' .\n"”。<>{}%\u0301\u200b\u064eaZ1ا’เกา'), max_size=60)
MANUALS = (
    "Switch off the pump and close the inlet valve. Remove the cover, rinse the filter and check the seal for wear. "
)
GOVERNMENT = (
    "The Committee requests the Secretariat to submit a revised report at its next session. "
    "Member States shall notify the Commission of the measures adopted pursuant to this article. "
)
NEWS = (
    "Three people were hurt when a train hit a lorry on Friday morning, police said. "
    "Witnesses told reporters that the driver had fled. "
)


def document(text=MANUALS, **fields):
    return {"id": "d", "source_lang": "en", "text" if isinstance(text, str) else "segments": text, **fields}


def scores_of(decision):
    """The parts of a decision that depend only on the words."""
    sentences = [(one["weights"], one["domain"]) for one in decision["sentences"]]
    return [
        decision[name] for name in ("engine", "reason", "domain", "confidence", "js", "weights", "hybrid")
    ], sentences
