"""Compiles or loads the kernels that cut text, so that the first document does not hold up the event loop."""

from mt_router.messages.document import Format
from mt_router.text.rules import rules_for
from mt_router.translation.sentences import sentences_of
from mt_router.translation.shapes import shapes_of


def warm_up() -> None:
    """Cut one short text."""
    sentences_of(shapes_of(["Warm up. Then work."], Format.TEXT), False, rules_for("en"))
