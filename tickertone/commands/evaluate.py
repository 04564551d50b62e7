"""`tickertone evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, echo

from tickertone.commands import options
from tickertone.commands.train_methods import LexiconFiles, LexiconPreset

if TYPE_CHECKING:
    from scorer.evaluation.candidates import Candidate
    from tickertone_core.settings import Settings

Grid = Literal["thesis", "regression", "kernels"]
_FOLDS_OF_A_GRID = 10


def evaluate(
    files: Annotated[
        list[Path],
        Argument(metavar="FILE...", help="JSON Lines, CSV or Excel with `text` and `label`."),
    ],
    scorer: Annotated[
        list[str] | None, Option(metavar="NAME", help="A scorer or a trained folder. Repeatable.")
    ] = None,
    grid: Annotated[Grid | None, Option(help="Compare every set-up that a paper tried.")] = None,
    classes: Annotated[
        int,
        Option(
            min=2,
            max=4,
            help="2: only positive and negative rows. 3: noise counts as neutral. 4: all apart.",
        ),
    ] = 3,
    without_noise: Annotated[
        bool, Option("--without-noise", help="Leave out the rows labelled noise.")
    ] = False,
    train: Annotated[
        Path | None, Option(metavar="FILE", help="Train svm, regression or a grid on this first.")
    ] = None,
    folds: Annotated[
        int | None,
        Option(min=2, metavar="K", help="Cross-validate; svm and regression train in each fold."),
    ] = None,
    random_folds: Annotated[
        bool, Option("--random-folds", help="Let one message's rows fall in different folds.")
    ] = False,
    spans: Annotated[
        bool, Option("--spans", help="Score each row's `spans` instead of its text.")
    ] = False,
    sample: Annotated[
        int, Option(min=2, metavar="N", help="The most rows that an SVM kernel trains on.")
    ] = 10_000,
    lexicon_preset: LexiconPreset = None,
    lexicon_file: LexiconFiles = None,
    bootstrap: Annotated[
        int, Option(min=0, max=100_000, metavar="N", help="Resamples for intervals; 0 for none.")
    ] = 1000,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="For folds and samples.")] = 0,
    output: Annotated[Literal["table", "json", "html"], Option("--format")] = "table",
    config: options.Config = None,
) -> None:
    """Measure scorers side by side on labelled files."""
    import json
    from dataclasses import replace

    from scorer.evaluation import report
    from scorer.evaluation.candidates import Trained
    from scorer.evaluation.protocol import Protocol, run
    from scorer.labelled import read_labelled
    from scorer.regression import read_scored
    from tickertone_core.errors import UserError

    settings = options.settings_from(
        config, lexicon_preset=lexicon_preset, lexicon_files=lexicon_file
    )
    if train and folds:
        raise UserError("Give --train or --folds, not both.")
    if grid in ("regression", "kernels") and not train:
        folds = folds or _FOLDS_OF_A_GRID
    if random_folds and not folds:
        raise UserError("--random-folds needs --folds K.")
    names = list(dict.fromkeys(scorer or ()))
    learns_scores = grid == "regression" or "regression" in names
    training = (read_scored if learns_scores else read_labelled)(train) if train else None
    protocol = Protocol(classes, without_noise, training, folds, not random_folds, bootstrap, seed)

    results = []
    for path in files:
        rows = (read_scored if learns_scores and folds else read_labelled)(path)
        has_spans = bool(rows["spans"].list.len().max())
        if spans and not has_spans:
            raise UserError(f"{path} has no `spans`. Leave out --spans.")
        chosen = _candidates(names, grid, settings, bool(train or folds), has_spans, sample, seed)
        if train and not any(isinstance(candidate, Trained) for candidate in chosen):
            raise UserError(
                "--train is for svm, regression and their grids. Use `train` for others."
            )
        chosen = [replace(candidate, reads_spans=True) for candidate in chosen] if spans else chosen
        results += [{"file": str(path), **result} for result in run(rows, path, chosen, protocol)]

    if output == "table":
        report.print_tables(results)
    elif output == "json":
        echo(json.dumps(results, indent=2))
    else:
        echo(report.html_page(results).encode())


def _candidates(
    names: list[str],
    grid: Grid | None,
    settings: "Settings",
    trains: bool,
    has_spans: bool,
    sample: int,
    seed: int,
) -> "list[Candidate]":
    from scorer.evaluation import candidates
    from scorer.evaluation.kernels import KERNELS
    from scorer.regression.model import Recipe
    from tickertone_core.settings.pipeline import DEFAULT_SCORER

    trainable = {
        "svm": candidates.kernel_svm("linear", sample, seed),
        "regression": candidates.regression("regression", Recipe()),
    }
    if not names and not grid:
        names = [settings.scorer or DEFAULT_SCORER]
    chosen: list[Candidate] = [
        trainable[name] if trains and name in trainable else candidates.named(name, settings)
        for name in names
    ]
    if grid == "thesis":
        chosen += candidates.thesis_grid(settings.lexicon_files)
    elif grid == "regression":
        chosen += candidates.regression_grid(has_spans)
    elif grid == "kernels":
        chosen += (candidates.kernel_svm(kernel, sample, seed) for kernel in KERNELS)
    return chosen
