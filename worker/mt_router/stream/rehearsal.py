"""Sends a few documents through a real worker, on topics made for the purpose."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from mt_router.errors import StreamError
from mt_router.stream.backend import Outgoing, Record
from mt_router.stream.kafka_python import KafkaPython
from mt_router.stream.reading import read_topic
from mt_router.stream.topics import ensure_topics, output_topics
from mt_router.stream.worker import Worker

_PATIENCE_S = 120
_BATCH_BYTES = 1 << 19


def rehearse(config: Path, documents: list[bytes]) -> dict[str, list[Record]]:
    """Send the documents through a worker, and return the records that each output topic received."""
    worker = Worker(config)
    settings = worker.reloader.router.settings
    backend = KafkaPython(settings.kafka)
    with closing(backend.admin()) as admin:
        ensure_topics(admin, settings)
    with closing(backend.producer(f"{settings.kafka.group_id}-ingest")) as ingest:
        ingest.send((Outgoing(settings.kafka.input_topic, None, document, []) for document in documents), _BATCH_BYTES)
        ingest.commit()
    with ThreadPoolExecutor(1) as pool:
        running, deadline = pool.submit(worker.run), time.monotonic() + _PATIENCE_S
        try:
            while not running.done() and time.monotonic() < deadline:
                if worker.metrics.registry.get_sample_value("mt_router_end_to_end_seconds_count"):
                    received = {topic: read_topic(backend, topic) for topic in output_topics(settings)}
                    if sum(map(len, received.values())) >= len(documents):
                        return received
                time.sleep(0.2)
        finally:
            worker.loop.stopping = True
        running.result()
    raise StreamError(f"the worker did not deliver every document within {_PATIENCE_S} s")
