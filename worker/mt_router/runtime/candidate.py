"""Runs a candidate router in a process of its own, where no crash, hang or load of its can hold up the live one."""

import os
import pickle
import re
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from mt_router.config.load import load_candidate
from mt_router.config.settings import Settings
from mt_router.errors import RouterError
from mt_router.messages.rejection import Rejection, each_of
from mt_router.routing.encoding import Answer
from mt_router.routing.router import Router
from mt_router.routing.step import Unavailable
from mt_router.routing.warming import warm_up

REJECTED = "(rejected)"
LOAD_S, DECIDE_S = 600, 120  # Generous, since the process gives way to all others, and may have to compile.
_NICENESS = 10
_LIVE_REMEDY = re.compile("; (run `mt-router|name the file with -c).*")  # It would act on the live files.


class Broken(Exception):
    """The candidate cannot be used. The message quotes no document."""


def engines_of(answer: Answer) -> list[str]:
    """List where a record's decisions go."""
    return [REJECTED if isinstance(one, Rejection) else one.engine for one in each_of(answer)]


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)  # Both ends are ours.
    pipe.flush()


class Candidate:
    """The live worker's end. Any thread may `close` it, and one thread makes the other calls."""

    def __init__(self) -> None:
        # Its errors are not shown, since a traceback could quote a document.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0,  # Ctrl-C is the worker's to handle.
        )

    def _ask(self, request: object, within_s: float) -> Any:
        process, timer = self._process, threading.Timer(within_s, self._process.kill)
        assert process.stdin and process.stdout  # noqa: PT018
        timer.daemon = True
        timer.start()
        try:
            _send(process.stdin, request)
            answer = pickle.load(process.stdout)
        except OSError, EOFError, ValueError, pickle.UnpicklingError:
            process.kill()
            status = process.wait()
            has_hung = timer.finished.wait(0.1)
            cause = f"it did not answer in {within_s:g} s" if has_hung else f"its process ended with status {status}"
            raise Broken(cause) from None
        finally:
            timer.cancel()
        if isinstance(answer, str):
            raise Broken(answer)
        return answer

    def read(self, live: Settings, candidate: Path) -> Path:
        """Read the candidate's settings, and return its bundle's folder. Raises `Broken`."""
        return Path(self._ask((live, candidate), LOAD_S))

    def load(self) -> str:
        """Load the bundle, and return its hash. Raises `Broken`."""
        return str(self._ask(None, LOAD_S)[0])

    def decide(self, records: Sequence[bytes], unavailable: Unavailable) -> list[list[str]]:
        """List each record's engines. Raises `Broken`."""
        return list(self._ask((records, unavailable), DECIDE_S))

    def close(self) -> None:
        """End the process, and any call that waits for it."""
        self._process.kill()
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()


def _give_way() -> None:
    """Leave the processor to the live worker, and be the first to go if memory runs out."""
    with suppress(AttributeError, OSError):
        os.nice(_NICENESS)
        Path("/proc/self/oom_score_adj").write_text("1000")


def _serve(requests: IO[bytes], answers: IO[bytes]) -> None:
    """Answer `Candidate`'s calls in their order, until the worker closes the pipe. A string says what failed."""
    try:
        settings = load_candidate(*pickle.load(requests))
        _send(answers, settings.bundle)
        pickle.load(requests)
        warm_up(router := Router(settings))
        _send(answers, [router.bundle.hash])
        while True:
            _send(answers, list(map(engines_of, router.decide(*pickle.load(requests)))))
    except RouterError as error:
        _send(answers, _LIVE_REMEDY.sub("", str(error)))
    except Exception as error:
        _send(answers, f"it failed with {type(error).__name__}")


if __name__ == "__main__":
    _give_way()
    _serve(sys.stdin.buffer, sys.stdout.buffer)
