"""Routes documents into a file, and reports on it."""

import json

from helpers.commands import cli_here
from helpers.traffic import gain_over_general
from mt_router import Router


def write_lines(path, messages):
    path.write_text("".join(json.dumps(one) + "\n" for one in messages), encoding="utf-8")
    return path


def routed_file(config, documents, folder):
    return write_lines(folder / "decisions.jsonl", Router.from_config(config).route_many(documents))


def report_of(*arguments):
    done = cli_here("report", *arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def reported_and_true_gain(config, sets, length, folder):
    """What `report` says of runs of lines, and the gain in corpus chrF that their real translations have."""
    runs = (one.sources[first : first + length] for one in sets for first in range(0, len(one.sources), length))
    documents = ({"id": 0, "source_lang": "en", "target_lang": "de", "segments": run} for run in runs)
    gain = report_of(routed_file(config, documents, folder), "-c", config)["gain"]
    return gain, gain_over_general(sets, Router.from_config(config), length)
