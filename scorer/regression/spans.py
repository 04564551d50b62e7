"""Finds the clauses of a post that are about its target, as the annotators' spans would be."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from scorer.dictionary import WordIndex
from scorer.regression.features import default_lexicon
from scorer.regression.terms import Floats, words_of
from scorer.targets import TARGET, mask_target

SPAN_JOINT = " . "
_BREAK = "\x1f"
_CLAUSE_END = r"(?i)https?://\S+|[.,;:!?]+(?:\s|$)|[\n|…]|\s[-–—]+\s|\s(?:but|while|whereas)\s"
_OTHER_CASHTAG = r"\$[A-Za-z]"
_BIAS = "<any>"


@dataclass(frozen=True)
class SpanFinder:
    """A logistic regression on each clause's words, and on where it lies from the target."""

    table: pl.DataFrame
    """`cue` and `weight`. With no rows, every clause is as likely as not, and all are kept."""

    @classmethod
    def fit(cls, rows: pl.DataFrame) -> "SpanFinder":
        """From the rows that have spans."""
        from sklearn.linear_model import LogisticRegression

        rows = rows.filter(pl.col("spans").list.len() > 0)
        clauses = _clauses(rows)
        is_span = _in_spans(clauses, rows["spans"])
        if len(np.unique(is_span)) < 2:
            return cls(pl.DataFrame(schema={"cue": pl.String, "weight": pl.Float64}))
        cues = _cues(clauses)
        names = cues["cue"].unique().sort()
        cells = cues["row"].to_numpy().astype(np.int32), WordIndex(names).find(cues["cue"])
        present = sparse.csr_matrix((np.ones(len(cues)), cells), (len(clauses), len(names)))
        model = LogisticRegression(C=0.3, fit_intercept=False, max_iter=1000).fit(present, is_span)
        return cls(pl.DataFrame({"cue": names, "weight": model.coef_[0]}))

    def find(self, posts: pl.DataFrame) -> pl.Series:
        """Each post's likely clauses, or else its likeliest, joined into one text."""
        clauses = _clauses(posts)
        cues = _cues(clauses)
        index, weights = self._weights
        odds = np.bincount(cues["row"], weights[index.find(cues["cue"])], len(clauses))
        found = (
            clauses.with_columns(odds=odds)
            .filter(pl.col("odds") >= pl.max("odds").over("post").clip(upper_bound=0))
            .group_by("post")
            .agg(pl.col("clause").str.join(SPAN_JOINT))
        )
        every_post = posts.with_row_index("post").select("post")
        spans = every_post.join(found, "post", "left", maintain_order="left").fill_null("")
        return spans["clause"].str.replace_all(TARGET, "").alias("span")

    @cached_property
    def _weights(self) -> tuple[WordIndex, Floats]:
        """With a zero at the end, for the cues that training never saw."""
        return WordIndex(self.table["cue"]), np.append(self.table["weight"].to_numpy(), 0.0)


def _clauses(posts: pl.DataFrame) -> pl.DataFrame:
    """`post` and `clause`, in order."""
    parts = mask_target(posts).str.replace_all(_CLAUSE_END, _BREAK).str.split(_BREAK)
    clauses = parts.to_frame("clause").with_row_index("post").explode("clause")
    return clauses.with_columns(pl.col("clause").str.strip_chars()).filter(pl.col("clause") != "")


def _cues(clauses: pl.DataFrame) -> pl.DataFrame:
    """`row` of the clause, and `cue`."""
    words = words_of(clauses["clause"])
    verdicts = default_lexicon().score(clauses.select(text="clause"))
    row, clause = pl.col("row").cast(pl.Int64), pl.col("clause")
    has_target = clause.str.contains(TARGET, literal=True)
    has_other = clause.str.contains(_OTHER_CASHTAG)
    target_row = pl.when(has_target).then(row)
    last_cashtag = pl.when(has_target).then(pl.lit("ours")).when(has_other).then(pl.lit("other"))
    lengths = np.bincount(words["row"].to_numpy(), minlength=len(clauses))
    facts = clauses.with_row_index("row").select(
        "row",
        bias=pl.lit(_BIAS),
        cashtags=pl.format("<target {} other {}>", has_target, has_other),
        distance=pl.format("<from target {}>", (row - target_row.min().over("post")).clip(-3, 3)),
        topic=pl.format("<last cashtag {}>", last_cashtag.forward_fill().over("post")),
        clauses=pl.format("<of {}>", pl.len().over("post").clip(0, 5)),
        length=pl.format("<words {}>", pl.lit(pl.Series(lengths.clip(0, 6)))),
        polarity=pl.format("<polarity {}>", pl.lit(verdicts["net_words"].abs().clip(0, 2))),
    )
    named = facts.unpivot(index="row", value_name="cue").select("row", "cue").drop_nulls()
    return pl.concat([named, words.select("row", cue="lemma").unique(maintain_order=True)])


def _in_spans(clauses: pl.DataFrame, spans: pl.Series) -> Floats:
    """1 where half of the clause's words are in the spans, or half of theirs in the clause."""
    marked = words_of(spans.list.join(SPAN_JOINT)).select(post="row", word="word").unique()
    words = words_of(clauses["clause"]).unique(["row", "word"])
    shared = words.with_columns(post=clauses["post"].gather(words["row"])).join(
        marked, ["post", "word"]
    )
    in_both, in_clause = (np.bincount(f["row"], minlength=len(clauses)) for f in (shared, words))
    in_spans = np.bincount(marked["post"], minlength=len(spans))[clauses["post"].to_numpy()]
    return np.where(2 * in_both >= np.minimum(in_clause, in_spans).clip(1), 1.0, 0.0)
