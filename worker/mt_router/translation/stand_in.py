"""An engine to try things out with. It translates nothing."""


def capitals(texts: list[str], source_lang: str | None, target_lang: str) -> list[str]:
    """Return the texts in capitals, which shows what a real engine would be sent."""
    return [text.upper() for text in texts]
