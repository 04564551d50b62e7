"""Options that many commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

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


def settings_from(config: Path | None, **options: Any) -> "Settings":
    from tickertone_core.settings import load_settings

    return load_settings(config, **options)
