"""Who may call the API, and as which tenant."""

import hashlib
from typing import NamedTuple

from aiohttp import web

from mt_router.api.answers import Refusal
from mt_router.config.api import Api
from mt_router.config.keys import is_loopback
from mt_router.errors import ConfigError
from mt_router.messages.document import Document
from mt_router.routing.decoding import with_fields


class Caller(NamedTuple):
    """Whoever made a request."""

    has_key: bool = False
    tenant: str | None = None

    def confine(self, document: Document) -> None:
        """Give a document its key's tenant. Raises `Refusal` if it claims another."""
        if not self.has_key or document.tenant == self.tenant:
            return
        if document.tenant is not None:
            raise Refusal(403, "wrong_tenant", "the key does not belong to the document's tenant; leave tenant out")
        for one in (document, *document.targets):
            one.tenant, one.raw = self.tenant, with_fields(one.raw, tenant=self.tenant)


def _digest(key: str) -> bytes:
    """Hash a key, so that the time which a look-up takes says nothing about it."""
    return hashlib.sha256(key.encode(errors="replace")).digest()


class Access:
    """The keys as they were at one moment."""

    def __init__(self, api: Api, host: str, is_strict: bool = True) -> None:
        """Read the keys. Raises `ConfigError`; unless `is_strict`, a key that cannot be used just opens nothing."""
        if not api.keys and not is_loopback(host):
            raise ConfigError(f"api.host: other machines can reach {host or 'that'}, so add an [api.keys.NAME] first")
        self.needs_key, self._callers = bool(api.keys), dict[bytes, Caller | None]()
        self.problems: set[str] = set()
        for name, entry in api.keys.items():
            try:
                digest, caller = _digest(entry.read_key(f"api.keys.{name}") or ""), Caller(True, entry.tenant)
                if self._callers.setdefault(digest, caller) != caller:
                    self._callers[digest] = None
                    raise ConfigError(f"api.keys.{name}: another tenant has the same key; give each its own")
            except ConfigError as error:
                if is_strict:
                    raise
                self.problems.add(str(error))

    def check_origin(self, request: web.Request) -> None:
        """Without keys, refuse what a page on another site makes a browser on this machine send."""
        if self.needs_key:
            return
        try:
            is_local = is_loopback(request.url.host or "")
        except ValueError:
            is_local = False
        if not is_local or request.headers.get("Origin", request.host).rpartition("://")[2] != request.host:
            raise Refusal(403, "forbidden", "without keys, only localhost and the API's own page may call it")

    def caller(self, request: web.Request, key: object = None, status: int = 401) -> Caller:
        """Identify the caller by its `Authorization` header, or else by `key`. Raises `Refusal`."""
        if not self.needs_key:
            return Caller()
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        key = token if scheme.lower() == "bearer" else key
        if caller := isinstance(key, str) and self._callers.get(_digest(key.strip())):
            return caller
        raise Refusal(status, "unauthorized", "Invalid API key" if key else "An API key is needed")
