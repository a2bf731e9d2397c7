"""The `mt-router` command. Each command imports what it needs, so that `--help` is quick."""

import atexit
import gc
import os
import signal
import sys
from typing import Annotated

import typer

from mt_router.cli import (
    bundles,
    corpora,
    demo,
    evaluation,
    explaining,
    reading,
    reporting,
    routing,
    serving,
    streaming,
    translating,
    trial,
    tuning,
)
from mt_router.cli.common import note
from mt_router.errors import RouterError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    demo.demo,
    bundles.init,
    reading.read,
    bundles.build,
    routing.route,
    translating.translate,
    trial.trial,
    tuning.tune,
    streaming.topics,
    streaming.serve,
    streaming.run_engines,
    serving.api,
    reporting.report,
    explaining.explain,
    evaluation.evaluate,
    evaluation.quality,
    evaluation.check_engine,
    corpora.compare,
    corpora.cluster,
    bundles.diff,
    bundles.publish,
    bundles.rollback,
):
    app.command()(command)
app.add_typer(streaming.dead_letters, name="dead-letters")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("mt-router"))
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Route each document to the machine translation engine that suits it best."""


def run(arguments: list[str] | None = None) -> None:
    """Run a command, and print any error that the user can mend as one line. It ends in `SystemExit`."""
    try:
        app(arguments)
    except RouterError as error:
        note(f"error: {error}")
        sys.exit(error.exit_status)
    except OSError as error:
        note(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        sys.exit(2)


def _before_exit() -> None:
    """Spare the last collection from walking all of Numba's objects, unless PyTorch would then report leaks."""
    if "torch" in sys.modules:
        gc.unfreeze()
    else:
        gc.freeze()


def main() -> None:
    """Set up the process, and run the command that its arguments name."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin, and we have no large products.
    gc.set_threshold(5000)  # Most of a batch's objects are then freed before any collection walks them.
    atexit.register(_before_exit)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # So that half-built bundles are cleared away.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:  # Not under nohup.
        signal.signal(signal.SIGHUP, lambda *_: sys.exit(129))
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]  # Words in any script, whatever the locale.
    run()
