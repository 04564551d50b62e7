"""The long-running programs: the three Kafka services, and all of them in one process."""

import logging
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from threading import Event
from typing import TypeVar

import polars as pl

from aggregator.store import Store, open_store
from tickertone.pipeline import StoreSink, open_kafka_sink, watchlist_for
from tickertone_core import monitoring
from tickertone_core.errors import UnavailableError, UserError
from tickertone_core.kafka.cluster import Cluster
from tickertone_core.kafka.outbox import Outbox
from tickertone_core.kafka.worker import run_worker
from tickertone_core.settings import Settings
from tickertone_core.settings.pipeline import DEFAULT_SCORER

log = logging.getLogger(__name__)

T = TypeVar("T")

_WARM_UP = pl.DataFrame({"text": ["@bank nothing was working"], "target": ["@bank"]})


class _StoppedError(Exception):
    pass


def run_scorer(settings: Settings) -> None:
    from scorer.registry import load_scorer
    from scorer.service import ScorerStage

    cluster = Cluster(settings)
    with service(settings) as stop, closing(Outbox(cluster)) as outbox:
        scorer = load_scorer(settings.scorer or DEFAULT_SCORER, settings)
        run_worker(cluster, outbox, ScorerStage(cluster, outbox, scorer), stop)


def run_aggregator(settings: Settings) -> None:
    from aggregator.service import AggregatorStage

    cluster = Cluster(settings)
    with (
        service(settings) as stop,
        _when_available(partial(open_store, settings), stop) as store,
        _housekeeping(store, settings),
        closing(Outbox(cluster)) as outbox,
    ):
        run_worker(cluster, outbox, AggregatorStage(cluster, store), stop)


def run_ingest(settings: Settings, record: Path | None, *, demo_if_idle: bool) -> None:
    from ingest.live import chosen_sources, run_sources

    if not demo_if_idle:
        _require_a_source(settings)
    alive = partial(monitoring.still_alive, settings)
    with service(settings) as stop, ExitStack() as stack:
        store = stack.enter_context(_when_available(partial(open_store, settings), stop))
        if not chosen_sources(settings):
            _when_available(partial(_demo_or_idle, settings, store, stop), stop)
            return
        watchlist = _when_available(partial(watchlist_for, settings, store), stop)
        _when_available(partial(store.remember, watchlist), stop)
        sink = _when_available(
            lambda: stack.enter_context(open_kafka_sink(settings, watchlist, stop)), stop
        )
        watching = settings.model_copy(update={"watchlist": watchlist})
        run_sources(watching, store, sink.deliver, stop, record=record, alive=alive)


def run_everything(settings: Settings, record: Path | None, *, dashboard: bool) -> None:
    from ingest.live import run_sources

    _require_a_source(settings)
    alive = partial(monitoring.still_alive, settings)
    with service(settings) as stop, open_store(settings) as store:
        watchlist = watchlist_for(settings, store)
        sink = StoreSink(store, settings, watchlist)
        sink.scorer.score(_WARM_UP)  # Some load more on first use, and a stream will not wait.
        watching = settings.model_copy(update={"watchlist": watchlist})
        read = partial(run_sources, watching, store, sink.deliver, stop, record=record, alive=alive)
        with _housekeeping(store, settings):
            if dashboard:
                beside_dashboard(read, store, settings, stop)
            else:
                read()


def beside_dashboard(
    task: Callable[[], None], store: Store, settings: Settings, stop: Event
) -> None:
    """Run both until either ends or fails."""
    from tickertone.web.server import listen, serve_dashboard

    listener = listen(settings)  # A bad address is refused before any post is paid for.
    with ThreadPoolExecutor() as pool:
        both = [pool.submit(serve_dashboard, store, settings, stop, listener), pool.submit(task)]
        for running in both:
            running.add_done_callback(lambda _: stop.set())
        for running in both:
            running.result()


@contextmanager
def service(settings: Settings) -> Iterator[Event]:
    """Gives an event that SIGTERM and Ctrl-C set. A second signal ends the process at once."""
    stop = Event()

    def on_signal(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        stop.set()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, on_signal)
    for handler in logging.getLogger().handlers:
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    monitoring.serve_metrics(settings)
    with suppress(_StoppedError):
        yield stop
    log.info("Stopped.")


def _when_available(attempt: Callable[[], T], stop: Event) -> T:
    while True:
        try:
            return attempt()
        except UnavailableError as error:
            log.warning("%s Trying again.", error)
            if stop.wait(2):
                raise _StoppedError from None


def _require_a_source(settings: Settings) -> None:
    from ingest.live import chosen_sources

    if not chosen_sources(settings):
        raise UserError(
            "No live source is set. Set TICKERTONE_X_BEARER_TOKEN for X, "
            "or TICKERTONE_SOURCES=bluesky, which needs no key."
        )


def _demo_or_idle(settings: Settings, store: Store, stop: Event) -> None:
    from tickertone.demo import BANKS, add_demo_month, keep_demo_moving

    def wait(seconds: float) -> bool:
        monitoring.still_alive(settings)
        return stop.wait(seconds)

    if not settings.watchlist and (store.is_demo or not store.entity_ids()):
        log.info("No source or watchlist is set, so this is the demo.")
        store.remember(BANKS)
        with open_kafka_sink(settings, BANKS, stop) as sink:
            keep_demo_moving(store, sink, add_demo_month(store, sink, hold_back=True), wait)
    if not stop.is_set():
        log.info("No live source is set: only replayed files are counted.")
    while not wait(2):
        pass


@contextmanager
def _housekeeping(store: Store, settings: Settings) -> Iterator[None]:
    from apscheduler.schedulers.background import BackgroundScheduler

    from aggregator.alerts import schedule_alerts
    from aggregator.prices.fetching import schedule_prices

    def expire_text() -> None:
        try:
            store.expire_text()
        except UnavailableError as error:
            log.warning("Old text was not removed this time: %s", error)

    scheduler = BackgroundScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})
    scheduler.add_job(expire_text, "interval", hours=1, next_run_time=datetime.now(UTC))
    schedule_prices(scheduler, store, store.watchlist, settings)
    schedule_alerts(scheduler, store, settings)
    scheduler.start()
    try:
        yield
    finally:
        scheduler.shutdown(wait=False)
