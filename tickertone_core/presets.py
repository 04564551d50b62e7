"""Ready-made watchlists, kept as TOML in the same form that users write."""

import tomllib
from pathlib import Path

from tickertone_core.errors import UserError
from tickertone_core.watchlist import Entity

_FOLDER = Path(__file__).with_name("preset_files")


def preset_entities(name: str) -> list[Entity]:
    files = {path.stem: path for path in sorted(_FOLDER.glob("*.toml"))}
    if name.lower() not in files:
        raise UserError(f"No preset '{name}'. Choose {', '.join(files)}.")
    return [Entity(**table) for table in tomllib.loads(files[name.lower()].read_text())["watch"]]
