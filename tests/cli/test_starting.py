"""What a command imports, which is most of what it costs to start."""

import subprocess

from helpers.commands import COMMAND


def imported(*arguments, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    done = subprocess.run(
        [*COMMAND, *arguments],
        input='{"id": 1, "text": "Close the main valve."}',
        capture_output=True,
        text=True,
        check=True,
    )
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_needs_neither_numba_nor_numpy(monkeypatch):
    assert {"typer", "numba", "numpy"} & imported("--help", monkeypatch=monkeypatch) == {"typer"}


def test_once_compiled_route_loads_neither_numbas_compiler_nor_the_language_library(sample, monkeypatch):
    _, second = (imported("route", "-c", sample, monkeypatch=monkeypatch) for _ in range(2))
    assert {"numba", "numba.np.arraymath", "scipy.linalg", "py3langid"} & second == {"numba"}
