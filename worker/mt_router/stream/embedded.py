"""The emulated broker that `demo` runs on. It is no basis for any delivery guarantee."""

import shutil
import socket
import subprocess
import sysconfig
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mt_router.errors import StreamError

_HOST = "127.0.0.1"


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0


@contextmanager
def embedded_broker(folder: Path) -> Iterator[str]:
    """Yields `host:port`."""
    if not (program := shutil.which("noida-db", path=sysconfig.get_path("scripts")) or shutil.which("noida-db")):
        raise StreamError("the embedded broker is not installed; install mt-router[demo], or pass --bootstrap")
    with socket.create_server((_HOST, 0)) as free:
        port = free.getsockname()[1]
    command = [
        program,
        "start",
        "--only",
        "kafka",
        "--host",
        _HOST,
        "--kafka-port",
        str(port),
        "--data-dir",
        str(folder),
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as broker:
        try:
            deadline = time.monotonic() + 30
            while not _answers(port):
                if broker.poll() is not None or time.monotonic() > deadline:
                    raise StreamError("the embedded broker did not start; pass --bootstrap to use your own")
                time.sleep(0.05)
            yield f"{_HOST}:{port}"
        finally:
            broker.kill()
