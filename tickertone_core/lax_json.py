"""JSON as other programs really write it."""

import json


def mended(payload: bytes, indent: int | None = None) -> bytes:
    """Strict JSON from the lax kind: NaN from Python, or a text cut in the middle of an emoji."""
    text = payload.decode(errors="replace").lstrip("\ufeff").rstrip().removesuffix(",")
    value = json.loads(text, strict=False, parse_constant=lambda _: None)
    return json.dumps(value, ensure_ascii=False, indent=indent).encode(errors="replace")
