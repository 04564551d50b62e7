"""Labels that a language model gave to public posts which had none, or none toward a company.

`labels/SET.csv` holds nothing of a post: only a digest of its text, and where its target stands.
"""

from hashlib import blake2b
from pathlib import Path

import polars as pl

from scorer.training.corpus import COLUMNS

_FOLDER = Path(__file__).with_name("labels")


def digests(texts: pl.Series) -> pl.Series:
    return pl.Series(
        [blake2b(t.encode(), digest_size=6).hexdigest() for t in texts], dtype=pl.String
    )


def model_labelled(posts: pl.DataFrame) -> pl.DataFrame:
    """Those of the posts that have such a label, each in the set named by its file."""
    labels = pl.concat(
        pl.read_csv(path, schema_overrides={"digest": pl.String}).with_columns(
            source=pl.lit(path.stem)
        )
        for path in sorted(_FOLDER.glob("*.csv"))
    )
    texts = posts.select("text", "key", digest=digests(posts["text"]))
    return (
        labels.join(texts.unique("digest"), on="digest", maintain_order="left")
        .with_columns(target=pl.col("text").str.slice(pl.col("start"), pl.col("length")))
        .select(COLUMNS.names())
    )
