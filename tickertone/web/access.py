"""Who may reach the dashboard: the address, the Host header and the password."""

import base64
import ipaddress
import secrets
import socket
from pathlib import Path

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tickertone_core.errors import UserError
from tickertone_core.settings import Settings

CONTAINER_MARKS = (Path("/.dockerenv"), Path("/run/.containerenv"))

_HEADERS = {
    # Plotly styles its charts inline and draws heat maps as data: images.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache, private",
}


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _bare(host: str) -> str:
    """A host without its port or brackets."""
    if host.startswith("["):
        return host[1:].partition("]")[0].lower()
    return (host.partition(":")[0] if host.count(":") == 1 else host).lower()


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


def is_wildcard(host: str) -> bool:
    address = _address(host)
    return address is not None and address.is_unspecified


def bind_address(settings: Settings) -> str:
    """Where to listen, once the settings are known to be safe."""
    for host in (settings.host, *settings.allowed_hosts):
        if not (is_loopback(_bare(host)) or _password(settings)):
            raise UserError(
                f"Serving as {host} reaches beyond this machine, so it needs a password. "
                "Set TICKERTONE_PASSWORD, or keep to 127.0.0.1."
            )
    if not settings.container_bind:
        return _bare(settings.host)
    if not any(mark.exists() for mark in CONTAINER_MARKS):
        raise UserError("container_bind is for containers. Here, set host and a password instead.")
    return "0.0.0.0"


def _password(settings: Settings) -> bytes:
    return settings.password.get_secret_value().encode() if settings.password else b""


class Guard:
    """Refuses foreign Host headers (DNS rebinding) and wrong passwords; adds safety headers."""

    def __init__(self, app: ASGIApp, settings: Settings):
        self.app = app
        self.password = _password(settings)
        self.names = {_bare(host) for host in (settings.host, *settings.allowed_hosts)}
        self.any_address = is_wildcard(_bare(settings.host))
        if self.any_address:
            self.names.add(socket.gethostname().lower())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = _bare(headers.get("host", ""))
        if not (is_loopback(host) or host in self.names or (self.any_address and _address(host))):
            detail = "The Host header is not one of ours. Add it to TICKERTONE_ALLOWED_HOSTS."
            return JSONResponse({"detail": detail}, 400)
        if self.password and scope["path"] != "/healthz" and not self._knows_password(headers):
            challenge = {"WWW-Authenticate": 'Basic realm="tickertone", charset="UTF-8"'}
            return JSONResponse(
                {"detail": "Give the password, with any user name."}, 401, challenge
            )
        return None

    def _knows_password(self, headers: Headers) -> bool:
        scheme, _, credentials = headers.get("authorization", "").partition(" ")
        try:
            given = base64.b64decode(credentials).partition(b":")[2]
        except ValueError:
            return False
        return scheme.lower() == "basic" and secrets.compare_digest(given, self.password)
