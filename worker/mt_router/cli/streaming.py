"""topics, serve and dead-letters."""

import signal
from collections import Counter
from typing import Annotated

import typer

from mt_router.cli import footprint
from mt_router.cli.common import DEFAULT_CONFIG, Config, Json, note, print_json, print_table, say
from mt_router.config.load import load_settings
from mt_router.routing.messages import Cause

dead_letters = typer.Typer(no_args_is_help=True, help="List dead letters, and send them back.")
Causes = Annotated[list[Cause] | None, typer.Option("--cause", help="Only this cause; may be repeated.")]


def topics(
    config: Config = DEFAULT_CONFIG,
    check: Annotated[bool, typer.Option("--check", help="Create nothing, and exit 1 on any problem.")] = False,
) -> None:
    """Create the missing topics and check the others."""
    from mt_router.stream.topics import ensure_topics

    states = ensure_topics(load_settings(config), create=not check)
    rows = [
        (s.name, "created" if s.created else "exists" if s.partitions else "missing", s.partitions, s.max_bytes)
        for s in states
    ]
    print_table("Topics", ["Topic", "State", "Partitions", "Largest record"], rows)
    problems = [f"{state.name} {problem}" for state in states for problem in state.problems]
    for problem in problems:
        note(f"warning: {problem}")
    say("\nEngines must read with isolation.level=read_committed, or they will see aborted decisions.")
    raise typer.Exit(check and bool(problems))


def serve(config: Config = DEFAULT_CONFIG) -> None:
    """Run the Kafka worker. SIGTERM finishes the batch and stops; SIGHUP reloads."""
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # It would kill a worker that is still starting.
    footprint.shrink()
    from mt_router.stream import logs
    from mt_router.stream.worker import Worker

    logs.log_to_stderr()
    worker = Worker(config)
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, lambda *_: setattr(worker, "stopping", True))
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda *_: setattr(worker.reloader, "requested", True))
    worker.run()


@dead_letters.command("list")
def list_dead_letters(config: Config = DEFAULT_CONFIG, causes: Causes = None, as_json: Json = False) -> None:
    """Count the dead letters not yet sent back, by cause. --json prints a line for each."""
    from mt_router.stream.dead_letters import list_waiting

    counts, latest = Counter[str](), {}
    for letter in list_waiting(load_settings(config).kafka, causes or tuple(Cause)):
        counts[letter.cause] += 1
        latest[letter.cause] = f"{letter.topic}/{letter.partition}@{letter.offset}: {letter.message}"
        if as_json:
            print_json(letter._asdict())
    if not as_json:
        rows = [(cause, count, latest[cause]) for cause, count in counts.most_common()]
        print_table(f"{counts.total()} dead letter(s) waiting", ["Cause", "Count", "Example"], rows)


@dead_letters.command()
def replay(config: Config = DEFAULT_CONFIG, causes: Causes = None) -> None:
    """Send waiting dead letters back to the input topic, each once."""
    from mt_router.stream.dead_letters import replay as send_back

    sent, expired = send_back(load_settings(config).kafka, causes or tuple(Cause))
    say(f"{sent} dead letter(s) sent back")
    for letter in expired:
        note(f"error: {letter.topic}/{letter.partition}@{letter.offset} has expired; only a pointer was kept")
    raise typer.Exit(bool(expired))
