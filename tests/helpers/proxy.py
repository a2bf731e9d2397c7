"""A slow, lossy network on loopback, between clients and a `Cluster`'s PROXIED listener."""

import asyncio
import random
import struct
import threading
from contextlib import suppress
from functools import partial

from helpers.cluster import HOST

SYNC_GROUP, API_VERSIONS, END_TXN = 14, 18, 26  # Kafka's API keys


class Proxy:
    """Passes whole requests and answers. A test changes the faults while it runs."""

    def __init__(self, cluster, seed=0):
        self._targets = dict(zip(cluster.proxy_ports, (ports["PROXIED"] for ports in cluster.ports), strict=True))
        self.address = ",".join(f"{HOST}:{port}" for port in self._targets)
        self._chance, self._loop, self.cuts = random.Random(seed), asyncio.new_event_loop(), 0
        self.mend()

    def mend(self):
        self.answer_delays = {}  # API key -> seconds
        self.lost_answers = set()  # API keys whose next answer is lost with its connection
        self.jitter_s = 0  # Each request and answer waits up to this long.
        self.cut_rate = 0  # The share of them that are lost with their connection.
        self.silence_rate = 0  # The share after which a connection stays open and carries nothing.

    def __enter__(self):
        self._thread = threading.Thread(target=asyncio.run, args=(self._serve(started := threading.Event()),))
        self._thread.start()
        assert started.wait(30)
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    async def _serve(self, started):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        servers = [await asyncio.start_server(partial(self._link, to), HOST, at) for at, to in self._targets.items()]
        started.set()
        await self._stop.wait()
        for server in servers:
            server.close()

    async def _link(self, port, from_client, to_client):
        writers, pumps, keys = [to_client], [], {}
        try:
            with suppress(OSError, asyncio.CancelledError):
                from_broker, to_broker = await asyncio.open_connection(HOST, port)
                writers.append(to_broker)
                pumps.append(asyncio.create_task(self._pump(from_client, to_broker, keys, is_answer=False)))
                pumps.append(asyncio.create_task(self._pump(from_broker, to_client, keys, is_answer=True)))
                await asyncio.wait(pumps, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for pump in pumps:
                pump.cancel()
            for writer in writers:
                writer.close()

    async def _pump(self, reader, writer, keys, is_answer):
        is_silent = False
        with suppress(OSError, EOFError):
            while True:
                size = await reader.readexactly(4)
                frame, key = await reader.readexactly(int.from_bytes(size)), None
                if is_answer:
                    key = keys.pop(int.from_bytes(frame[:4]), None)
                else:
                    asked, _, correlation = struct.unpack_from(">hhI", frame)
                    keys[correlation] = asked
                if key in self.lost_answers or self._chance.random() < self.cut_rate:
                    self.lost_answers.discard(key)
                    self.cuts += 1
                    return
                if is_silent := is_silent or self._chance.random() < self.silence_rate:
                    continue
                if delay := self.answer_delays.get(key, 0) + self._chance.random() * self.jitter_s:
                    await asyncio.sleep(delay)
                writer.write(size + frame)
                await writer.drain()
