"""The web application: the page, the API and its docs, health and metrics."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, generate_latest

from aggregator.store import Store
from tickertone.web import api
from tickertone.web.access import Guard
from tickertone.web.assets import PLOTLY, STATIC, templates
from tickertone.web.metrics import Metrics
from tickertone.web.selection import ParameterError
from tickertone.web.watcher import Watcher
from tickertone_core.errors import UnavailableError, UserError
from tickertone_core.settings import Settings

_FIRST_SEARCH_SECONDS = 3


def create_app(store: Store, settings: Settings) -> FastAPI:
    watcher, metrics = Watcher(store, settings), Metrics(store, settings)

    @asynccontextmanager
    async def watching(_: FastAPI) -> AsyncIterator[None]:
        watcher.start()
        # Most stores are searched within moments, so the first answer lists every past surge.
        await asyncio.to_thread(watcher.caught_up.wait, _FIRST_SEARCH_SECONDS)
        yield
        watcher.stop.set()
        await asyncio.to_thread(watcher.join, 10)

    app = FastAPI(
        title="tickertone",
        version=version("tickertone"),
        lifespan=watching,
        # The stock documentation pages load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        exception_handlers={RequestValidationError: _bad_parameter, UserError: _user_error},
    )
    app.state.site = api.Site(store, settings, watcher)
    app.include_router(api.router)
    app.mount("/static", StaticFiles(directory=STATIC))

    @app.api_route("/", methods=["GET", "HEAD"], include_in_schema=False)
    def page() -> Response:
        return FileResponse(STATIC / "index.html")

    @app.get("/plotly.js", include_in_schema=False)
    def plotly(request: Request) -> Response:
        return StaticFiles().file_response(PLOTLY, PLOTLY.stat(), request.scope)

    @app.get("/docs", include_in_schema=False)
    def docs() -> Response:
        return HTMLResponse(templates.get_template("docs.html").render(api=app.openapi()))

    @app.get("/healthz")
    def get_health() -> Response:
        """200 while the store answers, else 503. Needs no password."""
        try:
            store.revision()
        except UserError:
            return JSONResponse({"status": "the store does not answer"}, 503)
        return JSONResponse({"status": "ok"})

    @app.get("/metrics", response_class=Response)
    def get_metrics() -> Response:
        """Prometheus metrics: today's mentions, open alerts, sources and request times."""
        text = generate_latest(metrics.registry) + generate_latest(REGISTRY)
        return Response(text, media_type=CONTENT_TYPE_LATEST)

    @app.middleware("http")
    async def timed(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        started = time.perf_counter()
        response = await answer(request)
        route = getattr(request.scope.get("route"), "path", "other")
        metrics.requests.labels(route, response.status_code).observe(time.perf_counter() - started)
        return response

    app.add_middleware(Guard, settings)
    return app


async def _bad_parameter(_: Request, error: RequestValidationError) -> Response:
    problems = [f"{e['loc'][1]}: {e['msg'].removeprefix('Value error, ')}." for e in error.errors()]
    return JSONResponse({"detail": " ".join(problems)}, 422)


async def _user_error(_: Request, error: UserError) -> Response:
    status = error.status if isinstance(error, ParameterError) else 400
    return JSONResponse(
        {"detail": str(error)}, 503 if isinstance(error, UnavailableError) else status
    )
