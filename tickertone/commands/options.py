"""Options that many commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

if TYPE_CHECKING:
    from tickertone_core.settings import Settings

Config = Annotated[
    Path | None, Option(metavar="FILE", help="Settings file; tickertone.toml if there is one.")
]
Preset = Annotated[
    list[str] | None, Option(metavar="NAME", help="nigerian-banks, us-banks or uk-banks.")
]
Watch = Annotated[
    list[str] | None, Option(metavar="WORD", help="@handle or '$TICKER' to watch. Repeatable.")
]
Store = Annotated[
    str | None, Option(metavar="PATH|URL", help="SQLite file (tickertone.db) or redis:// URL.")
]
Scorer = Annotated[
    str | None,
    Option(metavar="NAME", help="best, fast, svm, lexicon, regression, or a trained folder."),
]
Kafka = Annotated[str | None, Option(metavar="HOST:PORT", help="Kafka brokers.")]
From = Annotated[str | None, Option("--from", metavar="DATE", help="First day, as 2020-01-31.")]
To = Annotated[str | None, Option("--to", metavar="DATE", help="Last day, included.")]
Record = Annotated[
    Path | None, Option(metavar="FILE", help="Also append the posts to a file for `replay`.")
]
Host = Annotated[str | None, Option(help="The dashboard's address (127.0.0.1).")]
Port = Annotated[int | None, Option(help="The dashboard's port (8000).")]
Ids = Annotated[list[str] | None, Argument(metavar="[ID]...", help="Entities; all if none.")]
OutputFormat = Annotated[
    Literal["table", "csv", "json"], Option("--format", case_sensitive=False, help="How to print.")
]
Unneeded = Annotated[list[str] | None, Option(hidden=True)]
"""Accepted and not used, so that one set of options starts all three services."""


def settings_from(config: Path | None, **options: Any) -> "Settings":
    from tickertone_core.settings import load_settings

    return load_settings(config, **options)
