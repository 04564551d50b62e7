"""`run`, the three Kafka services, and `dead-letters`."""

from typing import Annotated

from typer import Option

from tickertone.commands import options


def run(
    preset: options.Preset = None,
    watch: options.Watch = None,
    config: options.Config = None,
    store: options.Store = None,
    scorer: options.Scorer = None,
    record: options.Record = None,
    serve: Annotated[bool, Option(help="Also serve the dashboard.")] = True,
    host: options.Host = None,
    port: options.Port = None,
) -> None:
    """Follow live posts, with every stage and the dashboard in this one process."""
    from tickertone.services import run_everything

    settings = options.settings_from(
        config, preset=preset, watch=watch, store=store, scorer=scorer, host=host, port=port
    )
    run_everything(settings, record, dashboard=serve)


def ingest(
    preset: options.Preset = None,
    watch: options.Watch = None,
    config: options.Config = None,
    kafka: options.Kafka = None,
    store: options.Store = None,
    record: options.Record = None,
    demo_if_idle: Annotated[
        bool, Option("--demo-if-idle", help="With no source or watchlist, send the demo's posts.")
    ] = False,
) -> None:
    """Kafka service: send live posts to the `posts` topic."""
    from tickertone.services import run_ingest

    settings = options.settings_from(config, preset=preset, watch=watch, kafka=kafka, store=store)
    run_ingest(settings, record, demo_if_idle=demo_if_idle)


def scorer(
    scorer: options.Scorer = None,
    config: options.Config = None,
    kafka: options.Kafka = None,
    preset: options.Unneeded = None,
    watch: options.Unneeded = None,
    store: options.Unneeded = None,
) -> None:
    """Kafka service: score `posts` into `scores`."""
    from tickertone.services import run_scorer

    run_scorer(options.settings_from(config, scorer=scorer, kafka=kafka))


def aggregator(
    store: options.Store = None,
    config: options.Config = None,
    kafka: options.Kafka = None,
    preset: options.Unneeded = None,
    watch: options.Unneeded = None,
    scorer: options.Unneeded = None,
) -> None:
    """Kafka service: count `scores` into the store, fetch prices and raise alerts."""
    from tickertone.services import run_aggregator

    run_aggregator(options.settings_from(config, store=store, kafka=kafka))


def dead_letters(
    resend: Annotated[bool, Option("--resend", help="Send them back to their topics.")] = False,
    output_format: options.OutputFormat = "table",
    config: options.Config = None,
    kafka: options.Kafka = None,
) -> None:
    """List the Kafka records that a worker could not use, or send them again."""
    from contextlib import closing

    import polars as pl

    from tickertone.output import print_frame
    from tickertone_core.kafka import dead_letters as letters
    from tickertone_core.kafka.cluster import Cluster
    from tickertone_core.kafka.outbox import Outbox

    cluster = Cluster(options.settings_from(config, kafka=kafka))
    cluster.create_topics()
    if resend:
        with closing(Outbox(cluster)) as outbox:
            print(f"Sent {letters.resend(cluster, outbox):,} records again.")
        return
    schema = dict.fromkeys(("topic", "partition", "offset", "reason"), pl.String)
    rows = pl.DataFrame([about for about, _ in letters.waiting(cluster)], schema)
    print_frame(rows.cast({"partition": pl.Int64, "offset": pl.Int64}), output_format)
