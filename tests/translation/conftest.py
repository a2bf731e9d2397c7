import pytest

from mt_router.translation import pacing


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_PAUSE_S", 0.005)
    monkeypatch.setattr(pacing, "LONGEST_PAUSE_S", 0.05)
