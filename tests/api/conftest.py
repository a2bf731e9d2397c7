import json
import threading
import urllib.error
import urllib.request
from contextlib import ExitStack

import pytest

from helpers.engines import connected_copy
from helpers.pipeline import wait_for
from mt_router.api.server import Server


class Api:
    """The API in a thread of this process."""

    def __init__(self, config):
        self.config, self.server = config, Server(config, port=0)
        self._thread = threading.Thread(target=self.server.run)
        self._thread.start()
        wait_for(self.server.health.is_ready, "the API")
        self.url = f"http://127.0.0.1:{self.server.port}"

    def call(self, path, body=None, key=None, **headers):
        """The status and the answer. A body that is not bytes is sent as JSON."""
        if body is not None and not isinstance(body, bytes):
            body, headers = json.dumps(body).encode(), {"Content-Type": "application/json"} | headers
        headers |= {"Authorization": f"Bearer {key}"} if key else {}
        try:
            response = urllib.request.urlopen(urllib.request.Request(self.url + path, body, headers))
        except urllib.error.HTTPError as error:
            response = error
        with response:
            is_json = response.headers.get_content_type() == "application/json"
            return response.status, json.load(response) if is_json else response.read().decode()

    def close(self):
        self.server.stopping = True
        self._thread.join()


@pytest.fixture
def new_api(sample, tmp_path, engine):
    with ExitStack() as stack:

        def start(extra=""):
            settings = f"[watch]\ninterval_s = 0.1\nsettle_s = 0\n{extra}"
            connectors = dict.fromkeys(("manuals", "government", "news", "general"), engine.connector())
            stack.callback((api := Api(connected_copy(sample, tmp_path, settings, **connectors))).close)
            return api

        yield start


@pytest.fixture
def api(new_api):
    return new_api()
