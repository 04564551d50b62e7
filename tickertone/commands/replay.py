"""`replay`: count the posts in recorded files."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from tickertone.commands import options
from tickertone_core.errors import UserError

ColumnName = Annotated[str | None, Option(metavar="NAME", help="A sheet's column, if not found.")]


def replay(
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="Files, folders, or - for stdin.")
    ],
    preset: options.Preset = None,
    watch: options.Watch = None,
    config: options.Config = None,
    store: options.Store = None,
    scorer: options.Scorer = None,
    kafka: options.Kafka = None,
    speed: Annotated[
        float | None, Option(metavar="N", help="Keep the recorded pace, N times as fast.")
    ] = None,
    timezone: Annotated[
        str | None,
        Option(
            metavar="ZONE", help="The zone of times that name none (UTC). Not that of the days."
        ),
    ] = None,
    date_order: Annotated[
        Literal["day-first", "month-first"] | None, Option(help="How to read 01/02/2020.")
    ] = None,
    id_column: ColumnName = None,
    time_column: ColumnName = None,
    text_column: ColumnName = None,
    author_column: ColumnName = None,
) -> None:
    """Count the posts in recorded files. What is counted already is left alone."""
    from ingest.files import ReadOptions
    from tickertone.replay_console import replay_files
    from tickertone_core.watchlist import check_timezone

    if speed is not None and not speed > 0:
        raise UserError("--speed must be above 0.")
    try:
        timezone = timezone and check_timezone(timezone)
    except ValueError as error:
        raise UserError(f"--timezone: {error}.") from None
    settings = options.settings_from(
        config, preset=preset, watch=watch, store=store, scorer=scorer, kafka=kafka
    )
    if store and not kafka:
        settings = settings.model_copy(update={"kafka": None})
    reading = ReadOptions(
        timezone=timezone,
        date_order=date_order,
        id_column=id_column,
        time_column=time_column,
        text_column=text_column,
        author_column=author_column,
    )
    replay_files(files, reading, settings, speed)
