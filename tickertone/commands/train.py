"""`tickertone train`: makes a model folder that `--scorer` can point at."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer(help="Train a scorer, for use as --scorer FOLDER.", no_args_is_help=True)

Out = Annotated[Path, Option(metavar="FOLDER", help="Where to write the model.")]
Seed = Annotated[int, Option(min=0, max=2**24, help="The same seed and data give the same model.")]
Data = Annotated[
    Path | None,
    Argument(metavar="[DATA]", help="Folder of the public sets that the model card lists."),
]
Add = Annotated[
    list[Path] | None,
    Option(metavar="FILE", help="Your own CSV or JSON Lines: text, label, target. Repeatable."),
]


class Learner(StrEnum):
    svm = "svm"
    bayes = "bayes"


@app.command()
def svm(
    file: Annotated[Path, Argument(help="Sentiment140's CSV, or labelled CSV or JSON Lines.")],
    out: Out = Path("my-svm"),
    sample: Annotated[
        int | None, Option(min=2, metavar="ROWS", help="Use this many rows, half of each class.")
    ] = None,
    learner: Annotated[
        Learner, Option(help="A linear SVM, or naive Bayes on 1- to 3-grams.")
    ] = Learner.svm,
    seed: Seed = 0,
) -> None:
    """The two-class SVM of Onwuegbuche et al., from the file's positive and negative rows."""
    from scorer.training.svm import train

    _check_free(out)
    rows = train(file, out, "bayes" if learner is Learner.bayes else "svm", sample, seed)
    typer.echo(f"Learnt from {rows:,} rows. Use the model with --scorer {_as_scorer(out)}")


@app.command()
def fast(data: Data = None, add: Add = None, out: Out = Path("my-fast"), seed: Seed = 0) -> None:
    """The linear four-class scorer. Takes about a minute for all the sets."""
    from scorer.training.fast import train
    from scorer.training.lessons import gather

    _check_free(out)
    train(gather(data, add or []), out, seed)
    typer.echo(f"Use the model with --scorer {_as_scorer(out)}")


@app.command()
def best(data: Data = None, add: Add = None, out: Out = Path("my-best"), seed: Seed = 0) -> None:
    """The transformer. Needs the `train` extra, and four hours of two cores for all the sets."""
    from scorer.training.lessons import gather
    from tickertone_core.errors import UserError

    try:
        from scorer.training.best import train
    except ModuleNotFoundError as error:
        raise UserError(
            f"Training `best` needs {error.name}. Run: pip install 'tickertone[train]'"
        ) from None
    _check_free(out)
    train(gather(data, add or []), out, seed)
    typer.echo(f"Use the model with --scorer {_as_scorer(out)}")


def _check_free(out: Path) -> None:
    """Refuse before the work, not after it. An earlier model may be replaced."""
    from scorer.registry import MANIFEST
    from tickertone_core.errors import UserError

    if out.exists() and not (out / MANIFEST).exists() and (out.is_file() or any(out.iterdir())):
        raise UserError(f"{out} holds something other than a model. Give a new folder with --out.")


def _as_scorer(out: Path) -> str:
    """A bare `fast` would name the built-in model."""
    return str(out) if out.is_absolute() else f"./{out}"
