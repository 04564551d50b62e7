"""`demo`: see it working with no account and no data."""

import sys
from typing import Annotated

from typer import Option

from tickertone.commands import options


def demo(
    store: Annotated[
        str, Option(metavar="PATH|URL", help="A store for the demo alone.")
    ] = "tickertone-demo.db",
    scorer: options.Scorer = None,
    serve: Annotated[bool, Option(help="Go on to serve the dashboard.")] = True,
    host: options.Host = None,
    port: options.Port = None,
    config: options.Config = None,
) -> None:
    """Count a generated month of posts about invented banks, then serve the dashboard."""
    from datetime import timedelta

    from aggregator.counts import for_output, read_counts
    from aggregator.store import open_store
    from tickertone.demo import BANKS, add_demo_month, keep_demo_moving
    from tickertone.output import print_frame, readable_counts
    from tickertone.pipeline import StoreSink

    settings = options.settings_from(config, store=store, scorer=scorer, host=host, port=port)
    print("Demo: scoring a generated month of posts about invented banks...", file=sys.stderr)
    with open_store(settings) as opened:
        sink = StoreSink(opened, settings, BANKS)
        reached = add_demo_month(opened, sink, hold_back=serve)
        first = reached.date() - timedelta(6)
        week = read_counts(opened, first=first, scorer=sink.scorer.name)
        print_frame(readable_counts(for_output(week), "day"), "table")
        if serve:
            from tickertone.services import beside_dashboard, service

            sys.stdout.flush()
            with service(settings) as stop:
                beside_dashboard(
                    lambda: keep_demo_moving(opened, sink, reached, stop.wait),
                    opened,
                    settings,
                    stop,
                )
