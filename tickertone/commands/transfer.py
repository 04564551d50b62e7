"""`export` and `import`: a whole store as one file."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from tickertone.commands import options

File = Annotated[Path, Argument(metavar="FILE")]


def export(file: File, store: options.Store = None, config: options.Config = None) -> None:
    """Write the whole store to a file, with its memory of what was counted."""
    from aggregator.store import open_store
    from aggregator.transfer import export_store

    with open_store(options.settings_from(config, store=store), create=False) as opened:
        opened.expire_text()
        export_store(opened.backend, file)
        print(f"Exported {opened.backend.location} to {file}.")


def import_(file: File, store: options.Store = None, config: options.Config = None) -> None:
    """Fill an empty store, of either kind, from an exported file."""
    from contextlib import closing

    from aggregator.store import open_backend
    from aggregator.transfer import import_store

    with closing(open_backend(options.settings_from(config, store=store))) as backend:
        import_store(backend, file)
        print(f"Imported {file} into {backend.location}.")
