"""`mt-router`, with faults that a test can switch on. They wrap the real code and replace none of it.

While the file named by HOOK exists, the next batch to reach the point named in it takes the file
away and sleeps for the seconds named, as in `before_commit 5`. Only a batch that has written
something reaches `before_commit`.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from mt_router.cli.app import main
from mt_router.routing.router import Router
from mt_router.stream.kafka_python import consumer, producer

HOOK = Path(os.environ["HOOK"])
written = []


def pausing(point, function, applies=lambda: True):
    def wrapped(*arguments, **options):
        with suppress(FileNotFoundError, ValueError):
            named, seconds = HOOK.read_text().split()
            if named == point and applies():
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


def noting(function, note):
    def wrapped(*arguments):
        note()
        return function(*arguments)

    return wrapped


Consumer, Producer = consumer.ConsumerAdapter, producer.ProducerAdapter
Router.decide = pausing("scoring", crashing(Router.decide))
Consumer.poll = noting(Consumer.poll, written.clear)
Producer.send = noting(Producer.send, lambda: written.append(True))
Consumer.commit = pausing("before_commit", Consumer.commit, lambda: written)
producer._Producer.commit_transaction = pausing("before_commit", producer._Producer.commit_transaction, lambda: written)
main()
