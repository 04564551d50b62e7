"""Buckets on their entity's own clock."""

import polars as pl


def with_local_time(counts: pl.DataFrame) -> pl.DataFrame:
    """Add `local`, the wall time at which each bucket starts, and its `day`."""
    local = counts["start"].dt.replace_time_zone(None).alias("local")
    for zone in counts["timezone"].unique():
        rows = (counts["timezone"] == zone).arg_true()
        in_zone = counts["start"].gather(rows).dt.convert_time_zone(zone)
        local = local.scatter(rows, in_zone.dt.replace_time_zone(None))
    return counts.with_columns(local, day=local.dt.date())
