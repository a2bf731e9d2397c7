"""What the connectors over HTTP share: the session, the key, and the meaning of each status."""

import time
import urllib.request
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import orjson

from mt_router.config.keys import is_loopback
from mt_router.errors import ConfigError
from mt_router.messages.result import Error, Failure
from mt_router.translation.connectors.protocol import Connector, Malformed, Setup

_LARGEST_ANSWER = 4 << 20  # bytes; over a hundred times a request
_LONGEST_PAUSE_S = 3600
_IDLE_S = 4  # Uvicorn, and so vLLM, closes a connection after 5.
_STATUSES = {
    Error.KEY_REFUSED: (401, 403, 407),
    Error.QUOTA_SPENT: (402, 456),
    Error.ENGINE_BUSY: (429, 529),
    Error.WRONG_ENDPOINT: (*range(300, 400), 404, 405, 410, 415, 501),
    Error.DOCUMENT_REFUSED: (400, 413, 414, 422, 451),
}
_ERRORS = {status: error for error, statuses in _STATUSES.items() for status in statuses}
_MEANINGS = {
    Error.KEY_REFUSED: "it refused the key, or needs one",
    Error.QUOTA_SPENT: "its quota is spent",
    Error.ENGINE_BUSY: "it is busy",
    Error.WRONG_ENDPOINT: "it has no such service; check the connector's kind, url, model and options",
    Error.DOCUMENT_REFUSED: "it refused the text",
    Error.LANGUAGE_REFUSED: "it does not serve these languages; list its own in source_langs and target_langs",
    Error.ENGINE_FAILED: "it failed",
}


def retry_after_s(headers: Mapping[str, str]) -> float | None:
    """Read the pause that a server asks for: in seconds, as a date, or in OpenAI's milliseconds."""
    for name, read in (
        ("retry-after-ms", lambda value: float(value) / 1000),
        ("Retry-After", float),
        ("Retry-After", lambda value: max(0, parsedate_to_datetime(value).timestamp() - time.time())),
    ):
        with suppress(KeyError, ValueError, OverflowError):
            if (seconds := read(headers[name])) >= 0:
                return float(min(seconds, _LONGEST_PAUSE_S))
    return None


def _proxy_for(url: str) -> str | None:
    """Return the system's proxy for HTTPS, which only tunnels. One for plain HTTP would see the text."""
    host = urlsplit(url).hostname or ""
    is_direct = not url.startswith("https") or is_loopback(host) or urllib.request.proxy_bypass(host)
    return None if is_direct else urllib.request.getproxies().get("https")


class HttpConnector(Connector):
    """A connector that posts to one URL, which only router.toml can choose."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._table, self.key = setup.table, setup.config.read_key(setup.table)
        self._url = self.endpoint()
        self._proxy = _proxy_for(self._url)
        self._session: aiohttp.ClientSession | None = None

    def endpoint(self) -> str:
        """Return the URL to post to."""
        return f"{(self.config.url or '').removesuffix('/translate')}/translate"

    def diagnose(self, status: int, body: str) -> Error | None:
        """Tell from a failure's body, which is in lower case, what its status alone does not."""
        return None

    def _failure(self, response: aiohttp.ClientResponse, body: bytes) -> Failure:
        status, pause_s = response.status, retry_after_s(response.headers)
        unlisted = Error.ENGINE_FAILED if pause_s is None else Error.ENGINE_BUSY
        error = self.diagnose(status, body[:2000].decode(errors="replace").lower()) or _ERRORS.get(status, unlisted)
        if error is Error.KEY_REFUSED:
            with suppress(ConfigError):  # Its file may have a new one by now.
                self.key = self.config.read_key(self._table)
        asked = f", and asks for a pause of {pause_s:.0f} s" if pause_s and pause_s >= 1 else ""
        return Failure(error, f"{_MEANINGS[error]} (status {status}){asked}", pause_s)

    async def _exchange(self, data: object, headers: dict[str, str]) -> bytes:
        if self._session is None:
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_S),
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(sock_connect=min(10, self.config.timeout_s / 2)),
                headers={"User-Agent": "mt-router"},
            )
        # A redirect would take the text and the key to an address that nobody configured.
        request = self._session.post(self._url, data=data, headers=headers, proxy=self._proxy, allow_redirects=False)
        async with request as response:
            body = bytearray()
            async for block in response.content.iter_any():
                if len(body := body + block) > _LARGEST_ANSWER:
                    raise Failure(Error.BAD_ANSWER, f"its answer has more than {_LARGEST_ANSWER} bytes")
            if response.status != 200:
                raise self._failure(response, bytes(body))
            return bytes(body)

    async def post(self, fields: Mapping[str, object], authorization: str | None = None, as_form: bool = False) -> Any:
        """Post the fields, and return the answer's JSON. Raises `Failure`."""
        headers = {} if as_form else {"Content-Type": "application/json"}
        if authorization and self.key:
            headers["Authorization"] = f"{authorization} {self.key}"
        try:
            return orjson.loads(await self._exchange(fields if as_form else orjson.dumps(fields), headers))
        except aiohttp.ClientSSLError:
            raise Failure(Error.WRONG_ENDPOINT, "TLS failed; check its url and its certificate") from None
        except aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError:
            raise Failure(Error.ENGINE_DOWN, f"nothing answers at {urlsplit(self._url).netloc}") from None
        except (aiohttp.ClientError, OSError) as error:
            raise Failure(Error.ENGINE_FAILED, f"the connection broke ({type(error).__name__})") from None
        except orjson.JSONDecodeError:
            raise Malformed(Error.BAD_ANSWER, "its answer is not JSON, or is cut off") from None

    async def close(self) -> None:
        if self._session:
            await self._session.close()
