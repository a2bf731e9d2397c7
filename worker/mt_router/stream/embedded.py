"""The emulated broker that `demo` runs on. It is no basis for any delivery guarantee.

A keeper process owns the broker, and clears up when its standard input closes. The system closes that pipe
however the demo ends, and the keeper has a session of its own, which the terminal's signals do not reach.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.resources import files
from pathlib import Path

from mt_router.errors import StreamError

_HOST = "127.0.0.1"


def _program() -> str:
    """Find the server's own executable. The `noida-db` command runs it as a child, which survives the command."""
    try:
        program = Path(str(files("noida_db") / ("noida-db.exe" if os.name == "nt" else "noida-db")))
    except ModuleNotFoundError:
        raise StreamError(
            "the embedded broker is not installed; install mt-router[demo], or pass --bootstrap"
        ) from None
    if not os.access(program, os.X_OK):
        program.chmod(0o755)
    return str(program)


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0


def _keep(program: str, folder: str) -> None:
    """Run the broker for its owner. Prints its address once it answers, or nothing if it does not."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    with socket.create_server((_HOST, 0)) as free:
        port = free.getsockname()[1]
    command = [program, "start", "--only", "kafka", "--host", _HOST, "--kafka-port", str(port)]
    command += ["--data-dir", os.path.join(folder, "broker")]
    with ExitStack() as stack:
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        broker = stack.enter_context(subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL))
        stack.callback(broker.kill)
        deadline = time.monotonic() + 30
        while not _answers(port):
            if broker.poll() is not None or time.monotonic() > deadline:
                return
            time.sleep(0.05)
        print(f"{_HOST}:{port}", flush=True)
        sys.stdin.read()


@contextmanager
def embedded_broker(folder: Path) -> Iterator[str]:
    """Run a broker, and yield `host:port`. It and all of `folder` go when the block ends or this process dies."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, _program(), str(folder)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,
    ) as keeper:
        try:
            if not (address := keeper.stdout and keeper.stdout.readline().strip()):
                raise StreamError("the embedded broker did not start; pass --bootstrap to use your own")
            yield address
        finally:
            keeper.communicate()  # After Ctrl-C, leaving the `with` would not wait for it.


if __name__ == "__main__":
    _keep(*sys.argv[1:])
