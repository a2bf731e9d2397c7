"""Sends a few documents through a real worker and the engines' connectors, on topics made for the purpose."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from mt_router.engine.runner.runner import Runner
from mt_router.errors import StreamError
from mt_router.stream.backend import Outgoing, Record
from mt_router.stream.kafka_python import KafkaPython
from mt_router.stream.reading import read_topic
from mt_router.stream.topics import ensure_topics, output_topics
from mt_router.stream.worker import Worker

_PATIENCE_S = 120
_BATCH_BYTES = 1 << 19


def rehearse(config: Path, documents: list[bytes]) -> dict[str, list[Record]]:
    """Route and translate the documents, and return the records that each topic received, the results last."""
    worker, runner = Worker(config), Runner(config)
    settings = worker.reloader.router.settings
    backend, ends = KafkaPython(settings.kafka), (settings.kafka.result_topic, settings.kafka.dead_letter_topic)
    with closing(backend.admin()) as admin:
        ensure_topics(admin, settings)
    with closing(backend.producer(f"{settings.kafka.group_id}-ingest")) as ingest:
        ingest.send((Outgoing(settings.kafka.input_topic, None, document, []) for document in documents), _BATCH_BYTES)
        ingest.commit()
    with ThreadPoolExecutor(2) as pool:
        running, deadline = [pool.submit(worker.run), pool.submit(runner.run)], time.monotonic() + _PATIENCE_S
        try:
            while not any(one.done() for one in running) and time.monotonic() < deadline:
                has_begun = worker.metrics.registry.get_sample_value("mt_router_end_to_end_seconds_count")
                if has_begun and sum(len(read_topic(backend, topic)) for topic in ends) >= len(documents):
                    return {topic: read_topic(backend, topic) for topic in (*output_topics(settings), ends[0])}
                time.sleep(0.2)
        finally:
            worker.loop.stopping = runner.stopping = True
        for one in running:
            one.result()
    raise StreamError(f"not every document came to an end within {_PATIENCE_S} s")
