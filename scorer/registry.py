"""Finds a scorer by its name, or by the folder that `tickertone train` wrote."""

import json
from importlib import import_module
from pathlib import Path

from scorer.base import Scorer
from tickertone_core.errors import UserError
from tickertone_core.settings import Settings

# Each module has `load(folder: Path | None, settings: Settings) -> Scorer`; None means built in.
SCORERS = {
    "best": "scorer.best",
    "fast": "scorer.fast",
    "svm": "scorer.svm",
    "lexicon": "scorer.lexicon",
    "regression": "scorer.regression",
}
MANIFEST = "model.json"


def load_scorer(name_or_folder: str, settings: Settings) -> Scorer:
    kind, folder = name_or_folder, None
    if kind not in SCORERS:
        folder = Path(name_or_folder)
        kind = _kind_in(folder)
    scorer: Scorer = import_module(SCORERS[kind]).load(folder, settings)
    if folder is not None:
        scorer.name = counts_name(name_or_folder)
    return scorer


def counts_name(name_or_folder: str) -> str:
    """The name that a scorer's counts go under. A user's model never mixes with a built-in one."""
    if name_or_folder in SCORERS:
        return name_or_folder
    stem = Path(name_or_folder).resolve().name.lower()
    name = "".join(c if (c.isascii() and c.isalnum()) or c == "_" else "-" for c in stem)
    return f"my-{name}" if name in SCORERS else name


def _kind_in(folder: Path) -> str:
    try:
        kind = json.loads((folder / MANIFEST).read_bytes())["kind"]
    except (OSError, ValueError, KeyError, TypeError):
        kind = None
    if not isinstance(kind, str) or kind not in SCORERS:
        raise UserError(
            f"No scorer '{folder}'. Choose {', '.join(SCORERS)}, "
            "or a folder written by `tickertone train`."
        )
    return kind
