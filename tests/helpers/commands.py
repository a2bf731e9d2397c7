"""Runs `mt-router` as a user would."""

import io
import logging
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from unittest import mock

from mt_router.cli import app

COMMAND = [sys.executable, "-m", "mt_router"]


def cli(*arguments, stdin=None, env=None, cwd=None):
    environment = os.environ | (env or {})
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", env=environment, cwd=cwd)


def cli_here(*arguments, stdin=""):
    """Like `cli`, but in this process, which spares a second of imports."""
    streams = [io.TextIOWrapper(io.BytesIO(data), "utf-8", write_through=True) for data in (stdin.encode(), b"", b"")]
    logger = logging.getLogger("mt_router")
    handlers, level, propagate = logger.handlers, logger.level, logger.propagate
    with mock.patch.object(sys, "stdin", streams[0]), redirect_stdout(streams[1]), redirect_stderr(streams[2]):
        try:
            app.run(list(map(str, arguments)))
        except SystemExit as end:
            return subprocess.CompletedProcess(
                arguments, end.code, *(s.buffer.getvalue().decode() for s in streams[1:])
            )
        finally:  # A command may set the process's logs up.
            logger.handlers, logger.propagate = handlers, propagate
            logger.setLevel(level)
