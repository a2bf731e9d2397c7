"""`mt-router`, with faults that a test can switch on. They wrap the real code and replace none of it.

While the file named by HOOK exists, the next batch to reach the point named in it takes the file
away and sleeps for the seconds named, as in `before_commit 5`.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from mt_router.cli.app import main
from mt_router.routing.router import Router
from mt_router.stream import publisher

HOOK = Path(os.environ["HOOK"])


def pausing(point, function):
    def wrapped(*arguments, **options):
        with suppress(FileNotFoundError, ValueError):
            named, seconds = HOOK.read_text().split()
            if named == point:
                HOOK.unlink()
                time.sleep(float(seconds))
        return function(*arguments, **options)

    return wrapped


def crashing(decide):
    def wrapped(self, records, *arguments):
        if any(b"CRASH" in (record or b"") for record in records):
            raise ValueError(records)
        return decide(self, records, *arguments)

    return wrapped


def without_transaction(commit):
    def wrapped(self, offsets, consumer, membership):
        consumer.commit = pausing("before_commit", type(consumer).commit.__get__(consumer))
        return commit(self, offsets, consumer, membership)

    return wrapped


Router.decide = pausing("scoring", crashing(Router.decide))
publisher._Producer.commit_transaction = pausing("before_commit", publisher._Producer.commit_transaction)
publisher.Publisher.commit = without_transaction(publisher.Publisher.commit)
main()
