"""`tickertone train regression` and `tickertone train lexicon`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, echo

from tickertone.commands import options
from tickertone.commands.train import _as_scorer, _check_free

LexiconPreset = Annotated[
    Literal["default", "slides", "thesis"] | None, Option(help="The lexicon scorer's set-up.")
]
LexiconFiles = Annotated[
    list[str] | None,
    Option(metavar="NAME=PATH", help="Your copy of mpqa, nrc or loughran-mcdonald. Repeatable."),
]


def regression(
    file: Annotated[
        Path,
        Argument(metavar="FILE", help="Rows of `text` and `score`; `target` and `spans` if known."),
    ],
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="By default models/regression, where --scorer regression looks."
        ),
    ] = None,
    features: Annotated[
        str, Option(metavar="A+B", help="Any of ngrams, synsets and frames, and also priors.")
    ] = "ngrams+synsets+frames+priors",
    learner: Annotated[Literal["svr", "forest"], Option(help="SVR or a random forest.")] = "svr",
    reads: Annotated[
        Literal["text", "spans", "found"],
        Option(help="Learn from texts, from spans, or from both and find each post's spans."),
    ] = "found",
    keep: Annotated[
        int | None, Option(min=1, metavar="N", help="Terms of each kind that selection keeps.")
    ] = None,
) -> None:
    """Learn a score from -1 to 1 for each cashtag in a post."""
    from scorer.regression import DEFAULT_FOLDER, read_scored
    from scorer.regression.model import Recipe, RegressionScorer
    from tickertone_core.errors import UserError

    groups = tuple(dict.fromkeys(features.lower().replace(",", "+").split("+")))
    recipe = Recipe(groups, learner, reads, keep)
    _check_free(out or DEFAULT_FOLDER)
    rows = read_scored(file)
    if reads == "spans" and not rows["spans"].list.len().max():
        raise UserError(f"{file} has no `spans`. Leave out --reads spans.")
    RegressionScorer.fit(rows, recipe).save(out or DEFAULT_FOLDER)
    echo(
        f"Trained on {len(rows):,} rows and saved in {out or DEFAULT_FOLDER}. "
        f"Use it with --scorer {_as_scorer(out) if out else 'regression'}",
        err=True,
    )


def lexicon(
    labelled: Annotated[
        list[Path] | None,
        Argument(metavar="[FILE]...", help="Rows of `text` and `label` to learn words from."),
    ] = None,
    posts: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Posts, as for replay, to fit TF-IDF weights to. Repeatable."),
    ] = None,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write.")] = Path("my-lexicon"),
    lexicon_preset: LexiconPreset = None,
    lexicon_file: LexiconFiles = None,
    config: options.Config = None,
) -> None:
    """Fit the lexicon scorer's words to labelled posts, and its weights to any posts."""
    import polars as pl

    from ingest.files.reading import read_posts
    from scorer.labelled import read_labelled, require_two_classes
    from scorer.lexicon.learning import train
    from scorer.lexicon.setup import setup_from
    from tickertone_core.errors import UserError
    from tickertone_core.text import prepare

    if not labelled and not posts:
        raise UserError("Give a labelled FILE to learn words from, --posts for weights, or both.")
    settings = options.settings_from(
        config, lexicon_preset=lexicon_preset, lexicon_files=lexicon_file
    )
    _check_free(out)
    files = []
    for path in labelled or ():
        files.append(read_labelled(path))
        require_two_classes(files[-1], path)
    texts = [prepare(batch.posts["text"]) for batch in read_posts(posts or ())]
    reference = pl.concat(texts or [rows["text"] for rows in files]).unique(maintain_order=True)
    learned = train(files, reference, setup_from(settings), out)
    echo(
        f"Weighted words by {len(reference):,} posts, and changed the polarity of {learned:,}. "
        f"Use it with --scorer {_as_scorer(out)}",
        err=True,
    )
