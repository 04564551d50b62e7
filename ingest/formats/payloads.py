"""Sorting JSON records into their formats."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import polars as pl

from ingest.formats.base import DRAFTS, JsonFormat
from ingest.formats.finishing import finish
from tickertone_core.lax_json import mended

UNDECODABLE = (msgspec.DecodeError, UnicodeError, RecursionError)


class Sorter:
    """Gathers numbered records under the format that each one fits."""

    def __init__(self, formats: Sequence[JsonFormat[Any]]) -> None:
        self.formats = list(formats)
        """The one that fitted last comes first."""
        self._found: dict[JsonFormat[Any], tuple[list[int], list[Any]]] = {}

    def add(self, number: int, payload: bytes) -> bool:
        """False if no format fits. Raises one of `UNDECODABLE` for what is not JSON."""
        for rank, candidate in enumerate(self.formats):
            try:
                record = candidate.decoder.decode(payload)
            except msgspec.ValidationError:
                continue
            if rank:
                self.formats.insert(0, self.formats.pop(rank))
            if candidate not in self._found:
                self._found[candidate] = ([], [])
            numbers, records = self._found[candidate]
            numbers.append(number)
            records.append(record)
            return True
        return False

    def take(self) -> list[tuple[pl.DataFrame, int]]:
        """For each format: its drafts, with their numbers as `record`, and how many had none."""
        found, self._found = self._found, {}
        return [drafts_of(format, *group) for format, group in found.items()]


def drafts_of(
    format: JsonFormat[Any], numbers: Sequence[int], records: Sequence[Any]
) -> tuple[pl.DataFrame, int]:
    drafts = format.drafts(records)
    skipped = len(records) - drafts["record"].set_sorted().n_unique()
    return drafts.with_columns(record=pl.Series(numbers).gather(drafts["record"])), skipped


def posts_from(payloads: Iterable[bytes], formats: Sequence[JsonFormat[Any]]) -> pl.DataFrame:
    """The posts among a live source's payloads, in order."""
    sorter = Sorter(formats)
    for number, payload in enumerate(payloads):
        try:
            sorter.add(number, payload)
        except UNDECODABLE:
            try:
                sorter.add(number, mended(payload))
            except (ValueError, *UNDECODABLE):
                continue
    drafts = pl.concat([DRAFTS.to_frame(), *(drafts for drafts, _ in sorter.take())])
    return finish(drafts.sort("record", maintain_order=True))[0]
