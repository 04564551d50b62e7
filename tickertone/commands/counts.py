"""`counts`, `reset` and `forget`: read the counts, or take something out of the store."""

import sys
from typing import Annotated, Literal

from typer import Argument, Option

from tickertone.commands import options

_TABLE_DAYS = {"day": 14, "session": 14, "hour": 2}


def counts(
    ids: options.Ids = None,
    by: Annotated[
        Literal["day", "hour", "session"], Option(help="A session is a trading day.")
    ] = "day",
    first: options.From = None,
    last: options.To = None,
    output_format: options.OutputFormat = "table",
    store: options.Store = None,
    scorer: options.Scorer = None,
    config: options.Config = None,
    preset: options.Preset = None,
    watch: options.Watch = None,
) -> None:
    """Print counts. With no range a table shows the latest days; CSV and JSON give them all."""
    from datetime import timedelta

    from aggregator.counts import day_range, for_output, read_counts
    from aggregator.store import open_store
    from scorer.registry import counts_name
    from tickertone.api import parse_day
    from tickertone.output import print_frame, readable_counts

    settings = options.settings_from(config, store=store, scorer=scorer, preset=preset, watch=watch)
    name = settings.scorer and counts_name(settings.scorer)
    start, end = parse_day(first), parse_day(last)
    if not ids and (preset or watch):
        ids = [entity.id for entity in settings.watchlist]
    with open_store(settings, create=False) as opened:
        span = None if output_format != "table" or start or end else day_range(opened, ids, name)
        if span and (span[1] - span[0]).days >= _TABLE_DAYS[by]:
            start = span[1] - timedelta(_TABLE_DAYS[by] - 1)
            print(f"The latest days. For all of them add --from {span[0]}.", file=sys.stderr)
        rows = for_output(read_counts(opened, ids, by, start, end, name))
        if opened.is_demo:
            print("Demo: generated posts about invented banks.", file=sys.stderr)
    if output_format != "table":
        print_frame(rows, output_format)
    elif rows.is_empty() and (start or end):
        print("No counts in that range. Leave out --from and --to for the latest.", file=sys.stderr)
    elif rows.is_empty():
        print("No counts yet. Add some with `tickertone replay FILE`.", file=sys.stderr)
    else:
        print_frame(readable_counts(rows, by), output_format)


def reset(
    ids: Annotated[list[str], Argument(metavar="ID...", help="The entities to clear.")],
    first: options.From = None,
    last: options.To = None,
    store: options.Store = None,
    scorer: Annotated[
        str | None, Option(metavar="NAME", help="Clear only this scorer's counts, not everyone's.")
    ] = None,
    remove: Annotated[
        bool, Option("--remove", help="Clear everything, and take them off the stored watchlist.")
    ] = False,
    config: options.Config = None,
) -> None:
    """Clear a range of days, or all of them, so that their posts can be counted again."""
    from aggregator.counts import check_range
    from aggregator.store import open_store
    from scorer.registry import counts_name
    from tickertone.api import parse_day
    from tickertone_core.errors import UserError

    if remove and (first or last or scorer):
        raise UserError(
            "--remove clears every day and scorer. Leave out --from, --to and --scorer."
        )
    start, end = parse_day(first), parse_day(last)
    check_range(start, end)
    settings = options.settings_from(config, store=store, scorer=scorer)
    with open_store(settings, create=False) as opened:
        entities = sorted({opened.entity(entity).id for entity in ids})
        if remove:
            cleared = opened.remove(entities)
        else:
            name = settings.scorer and opened.choose_scorer(counts_name(settings.scorer))
            cleared = opened.reset(entities, start, end, name)
        print(f"Cleared {cleared:,} mentions.")


def forget(
    posts: Annotated[
        list[str], Argument(metavar="POST...", help="Ids or X links, or - to read them from stdin.")
    ],
    store: options.Store = None,
    config: options.Config = None,
) -> None:
    """Remove the stored text of some posts. Their counts stay."""
    import re

    from aggregator.store import open_store

    words = sys.stdin.read().split() if posts == ["-"] else posts
    ids = {re.sub(r"^https?://.*/status(?:es)?/(\d+).*", r"\1", word) for word in words}
    with open_store(options.settings_from(config, store=store), create=False) as opened:
        print(
            f"Removed the text of {opened.forget(ids):,} of {len(ids):,} posts; the rest had none."
        )
