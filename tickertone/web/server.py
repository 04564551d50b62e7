"""Runs the dashboard."""

import logging
import socket
import sys
import threading

import uvicorn

from aggregator.store import Store
from tickertone.web.access import bind_address, is_wildcard
from tickertone.web.app import create_app
from tickertone_core.errors import UserError
from tickertone_core.settings import Settings


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, stop: threading.Event):
        super().__init__(config)
        self.stop = stop

    async def on_tick(self, counter: int) -> bool:
        return await super().on_tick(counter) or self.stop.is_set()


def listen(settings: Settings) -> socket.socket:
    """Check the address and password, and take the port."""
    host = bind_address(settings)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, settings.port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise UserError(
            f"Cannot listen on {host} port {settings.port}: {cause}. "
            "Choose another with --port or --host."
        ) from None
    # Connections inherit this. Without it, each small answer waits 40 ms for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve_dashboard(
    store: Store,
    settings: Settings,
    stop: threading.Event | None = None,
    listener: socket.socket | None = None,
) -> None:
    """Serve until `stop` is set or, in the main thread, until a signal comes.

    A caller that wants a bad address refused before it starts other work passes `listen(settings)`.
    """
    with listener or listen(settings) as listening:
        config = uvicorn.Config(
            create_app(store, settings),
            log_config=None,
            log_level=logging.WARNING,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=3,
        )
        host = "localhost" if is_wildcard(settings.host) else settings.host.strip("[]")
        host = f"[{host}]" if ":" in host else host
        print(f"Dashboard: http://{host}:{listening.getsockname()[1]}", file=sys.stderr, flush=True)
        _Server(config, stop or threading.Event()).run([listening])
