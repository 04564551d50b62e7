"""`status`: how the sources, the spend, the prices and Kafka's consumers are doing."""

from typing import Annotated, Literal

from typer import Option

from tickertone.commands import options


def status(
    output_format: Annotated[
        Literal["table", "json"], Option("--format", case_sensitive=False, help="How to print.")
    ] = "table",
    store: options.Store = None,
    kafka: options.Kafka = None,
    config: options.Config = None,
    preset: options.Preset = None,
    watch: options.Watch = None,
) -> None:
    """Show each source's last post, the gaps, the spend, prices and consumer lag."""
    import json

    from aggregator.store import open_store
    from tickertone.status import as_text, read_status

    settings = options.settings_from(config, store=store, kafka=kafka, preset=preset, watch=watch)
    with open_store(settings, create=False) as opened:
        found = read_status(opened)
    print(json.dumps(found) if output_format == "json" else as_text(found))
