"""Notices a corpus file that is mostly in another language than declared."""

from mt_router.text import detection

_LINES_KEPT = 400  # between this many and twice as many, spread evenly over the file


class LanguageCheck:
    """Keeps an even sample of a file's lines as they pass, in flat memory."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._count, self._step = 0, 1

    def add(self, line: str) -> None:
        """Count a line of visible text, and keep it if its turn has come."""
        if self._count % self._step == 0:
            self._lines.append(line)
            if len(self._lines) == 2 * _LINES_KEPT:
                self._lines, self._step = self._lines[::2], 2 * self._step
        self._count += 1

    def warning(self, name: object, declared: str) -> str | None:
        """Word the warning for the file, or return None if its language is as declared or not clear."""
        found = detection.other_language(self._lines, declared)
        return found and f"{name} seems to be mostly in {found}, not {declared}; check its language, or leave it out"
