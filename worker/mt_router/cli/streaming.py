"""The commands that use Kafka: topics, serve, run-engines and dead-letters."""

from collections import Counter
from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from mt_router.cli import service
from mt_router.cli.common import DEFAULT_CONFIG, Config, Json, note, print_json, print_table, say
from mt_router.config.load import load_settings
from mt_router.config.settings import Settings
from mt_router.errors import StreamError
from mt_router.messages.rejection import Cause

if TYPE_CHECKING:
    from mt_router.stream.replay import DeadLetters

dead_letters = typer.Typer(no_args_is_help=True, help="List dead letters, and send them back.")
Causes = Annotated[list[Cause] | None, typer.Option("--cause", help="Only this cause; may be repeated.")]


def _dead_letters(settings: Settings) -> closing[DeadLetters]:
    from mt_router.stream.kafka_python import KafkaPython
    from mt_router.stream.replay import DeadLetters

    return closing(DeadLetters(KafkaPython(settings.kafka), settings))


def _migrate_replay(settings: Settings) -> None:
    try:
        with _dead_letters(settings) as topic:
            if topic.migrate():
                say(f"\nReplay's progress has moved from its groups to {settings.kafka.replay_progress_topic}.")
    except StreamError as error:
        note(f"note: could not look for progress that replay kept in consumer groups: {error}")


def topics(
    config: Config = DEFAULT_CONFIG,
    check: Annotated[bool, typer.Option("--check", help="Create nothing, and exit 1 on any problem.")] = False,
) -> None:
    """Create the missing topics and check the others."""
    from mt_router.stream.kafka_python import KafkaPython
    from mt_router.stream.topics import ensure_topics

    settings = load_settings(config)
    with closing(KafkaPython(settings.kafka).admin()) as admin:
        states = ensure_topics(admin, settings, create=not check)
    rows = [
        (s.name, "created" if s.created else "exists" if s.partitions else "missing", s.partitions, s.max_bytes)
        for s in states
    ]
    print_table("Topics", ["Topic", "State", "Partitions", "Largest record"], rows)
    for concession in (f"{state.name} {one}" for state in states for one in state.concessions):
        note(f"note: {concession}")
    problems = [f"{state.name} {problem}" for state in states for problem in state.problems]
    for problem in problems:
        note(f"warning: {problem}")
    if not check and not any(state.created for state in states if state.name == settings.kafka.dead_letter_topic):
        _migrate_replay(settings)
    say("\nEngines must read with isolation.level=read_committed, or they will see aborted decisions.")
    raise typer.Exit(check and bool(problems))


def serve(config: Config = DEFAULT_CONFIG) -> None:
    """Run the Kafka worker. SIGTERM finishes the batch and stops; SIGHUP reloads."""
    service.begin()
    from mt_router.stream.worker import Worker

    worker = Worker(config)
    service.obey_signals(worker.loop, worker.reloader)
    worker.run()


def run_engines(
    names: Annotated[list[str] | None, typer.Argument(help="Engines; by default all that have a connector.")] = None,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Translate the engines' topics through their connectors, into the result topic. SIGHUP reloads."""
    service.begin()
    from mt_router.engine.runner.runner import Runner

    runner = Runner(config, names or ())
    service.obey_signals(runner, runner.reloader)
    runner.run()


@dead_letters.command("list")
def list_dead_letters(config: Config = DEFAULT_CONFIG, causes: Causes = None, as_json: Json = False) -> None:
    """Count the dead letters not yet sent back, by cause. --json prints a line for each."""
    counts, latest = Counter[str](), {}
    with _dead_letters(load_settings(config)) as topic:
        for dead_letter in topic.waiting(causes or tuple(Cause)):
            counts[dead_letter.cause] += 1
            latest[dead_letter.cause] = f"{dead_letter.source}: {dead_letter.message}"
            if as_json:
                print_json(dead_letter._asdict())
    if not as_json:
        rows = [(cause, count, latest[cause]) for cause, count in counts.most_common()]
        print_table(f"{counts.total()} dead letter(s) waiting", ["Cause", "Count", "Example"], rows)


@dead_letters.command()
def replay(config: Config = DEFAULT_CONFIG, causes: Causes = None) -> None:
    """Send waiting dead letters back to the input topic, each once."""
    with _dead_letters(load_settings(config)) as topic:
        replayed = topic.replay(causes or tuple(Cause))
    say(f"{replayed.sent} dead letter(s) sent back")
    for source, failure in replayed.failures.items():
        note(f"error: {source} {failure}")
    raise typer.Exit(bool(replayed.failures))
