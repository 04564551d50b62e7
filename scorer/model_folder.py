"""The folder that holds a trained model: `model.json` and files of plain numbers and words."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scorer.registry import MANIFEST
from tickertone_core.errors import UserError

BUILT_IN = Path(__file__).parent / "weights"
FORMAT = 1


def write_manifest(folder: Path, kind: str, files: list[str], **details: Any) -> None:
    """Written last, so that a folder with a manifest is complete. The version stamps the rest."""
    digest = hashlib.sha256(json.dumps(details, sort_keys=True).encode())
    for name in files:
        digest.update((folder / name).read_bytes())
    manifest = {"kind": kind, "format": FORMAT, "version": digest.hexdigest()[:10], **details}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")


@contextmanager
def opened(folder: Path) -> Iterator[dict[str, Any]]:
    """Yields the manifest, and reports any failure to load the model as one clear error."""
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] != FORMAT:
            raise UserError(f"The model in {folder} has another format. Train it again.")
        yield manifest
    except UserError:
        raise
    except Exception as error:  # NumPy, zlib and ONNX Runtime share no narrower class.
        cause = str(error).partition("\n")[0][:120]
        raise UserError(
            f"The model in {folder} is incomplete or damaged ({cause}). Copy or train it again."
        ) from None
