"""`score`: label texts without counting them."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tickertone.commands import options


def score(
    file: Annotated[
        Path, Argument(metavar="FILE|-", help="JSON Lines with `text` and an optional `target`.")
    ],
    scorer: options.Scorer = None,
    explain: Annotated[
        bool, Option("--explain", help="With the lexicon: add the words that decided.")
    ] = False,
    config: options.Config = None,
) -> None:
    """Print each line with a `label` and a `score` from -1 to 1 added."""
    from tickertone.score_lines import score_lines
    from tickertone.scoring import cached_scorer

    loaded = cached_scorer(options.settings_from(config, scorer=scorer))
    score_lines(file, loaded, sys.stdout.buffer, explain=explain)
