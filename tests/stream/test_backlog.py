from mt_router.config.engine import Engine
from mt_router.stream.backlog import still_stalled


def test_stalling_has_hysteresis_and_unknown_health_never_stalls():
    engines, stalled, seen = {"e": Engine(topic="t", stall_backlog=100)}, frozenset(), []
    for backlog in (99, 100, 11, 10, 50, 500, None):
        stalled = still_stalled(engines, {} if backlog is None else {"e": backlog}, stalled)
        seen.append(bool(stalled))
    assert seen == [False, True, True, False, False, True, False]
