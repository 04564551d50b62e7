"""`backfill`: read past days from X's archive."""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Abort, Option, confirm

from tickertone.commands import options
from tickertone_core.errors import UserError

if TYPE_CHECKING:
    from datetime import date

    from ingest.live.x.backfill import Estimate


def backfill(
    ids: options.Ids = None,
    first: options.From = None,
    last: options.To = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Accept the cost without asking.")] = False,
    again: Annotated[
        bool, Option("--again", help="Also pay for what was read before, as after `reset`.")
    ] = False,
    record: options.Record = None,
    preset: options.Preset = None,
    watch: options.Watch = None,
    config: options.Config = None,
    store: options.Store = None,
    scorer: options.Scorer = None,
    kafka: options.Kafka = None,
) -> None:
    """Read past days from X's archive. Says what that will cost, and asks first."""
    import threading

    from aggregator.counts import check_range
    from aggregator.store import open_store
    from ingest.live.feed import Feed
    from ingest.live.recording import Recorder
    from ingest.live.x.api import bearer_token
    from ingest.live.x.backfill import Backfill
    from tickertone.api import parse_day
    from tickertone.pipeline import open_sink, watchlist_for

    settings = options.settings_from(
        config, preset=preset, watch=watch, store=store, scorer=scorer, kafka=kafka
    )
    start, end = parse_day(first), parse_day(last)
    if start is None:
        raise UserError("backfill needs its first day. Add --from, as in --from 2026-01-31.")
    check_range(start, end)
    bearer_token(settings)
    with open_store(settings) as opened:
        watchlist = watchlist_for(settings, opened)
        settings = settings.model_copy(update={"watchlist": watchlist})
        zones = {entity.id: entity.timezone for entity in watchlist}
        chosen = [name.lstrip("@$").lower() for name in ids or zones]
        if unknown := [name for name in chosen if name not in zones]:
            raise UserError(f"'{unknown[0]}' is not watched. Choose from {', '.join(zones)}.")
        with open_sink(settings) as sink:
            recorder = Recorder(record) if record else None
            job = Backfill(
                Feed("x", settings, opened, sink.deliver, threading.Event(), recorder=recorder)
            )
            with job.alone():
                if not job.plan({e: _seconds(start, end, zones[e]) for e in chosen}, again=again):
                    print("Nothing in those days is unread. To pay for them again, add --again.")
                    return
                _agree(job.estimate(), yes)
                job.read()
    print(f"Read {job.posts_read:,} posts.")


def _seconds(first: "date", last: "date | None", zone: str) -> tuple[float, float]:
    """From the start of the first day to the end of the last, in the entity's zone."""
    from datetime import datetime, time
    from zoneinfo import ZoneInfo

    start = datetime.combine(first, time.min, ZoneInfo(zone)).timestamp()
    end = datetime.combine(last, time.max, ZoneInfo(zone)).timestamp() if last else None
    return start, float("inf") if end is None else round(end)


def _agree(estimate: "Estimate", yes: bool) -> None:
    print(f"About {estimate.posts:,} posts, for about ${estimate.dollars:,.2f}.", file=sys.stderr)
    if estimate.dollars > estimate.dollars_left:
        print(
            f"The caps allow ${estimate.dollars_left:,.2f} more today. Backfill stops there, and "
            "leaves nothing for live reading.",
            file=sys.stderr,
        )
    try:
        agreed = yes or confirm("Read them?", err=True)
    except Abort:
        agreed = False
    if not agreed:
        raise UserError("No posts were read. To accept the cost without being asked, add --yes.")
