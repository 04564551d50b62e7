"""Buckets on their entity's own clock."""

import polars as pl


def with_local_time(counts: pl.DataFrame) -> pl.DataFrame:
    """Add `local`, the wall time at which each bucket starts, and its `day`."""
    local = pl.col("start").dt.replace_time_zone(None)
    for zone in counts["timezone"].unique():
        in_zone = pl.col("start").dt.convert_time_zone(zone).dt.replace_time_zone(None)
        local = pl.when(pl.col("timezone") == zone).then(in_zone).otherwise(local)
    return counts.with_columns(local=local).with_columns(day=pl.col("local").dt.date())
