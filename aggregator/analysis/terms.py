"""The words that a day's complaints use far more than earlier ones did."""

import polars as pl

_NOT_WORDS = r"https?://\S+|[@$]\w+|\[(?:number|email)\]"
_WORD = r"\p{L}[\p{L}\p{M}\p{N}']{2,29}"
_FUNCTION_WORDS = """
    about after again all also and any are aren't because been before being but can can't cannot
    cant could did didn't does doesn't doing don't dont even every for from get getting got had has
    have haven't her here him his how i'll i'm i've into isn't it's its just let like more most
    much not now off once one only other our out over own please pls same she should since some
    still such than that that's the their them then there these they they're this those through
    too until very via was way were what what's when where which while who why will with without
    won't would yet you you're you've your yours abeg dem dey don una wey people guys
"""
_MIN_POSTS = 3
_MIN_Z = 2


def rising_terms(
    today: pl.Series, before: pl.Series, names: list[str], top: int = 8
) -> pl.DataFrame:
    """Each term's share of posts in the two samples, surest rise first. `names` are left out."""
    # A text pasted fifty times is one voice.
    today, before = today.drop_nulls().unique(), before.drop_nulls().unique()
    ignored = [*_FUNCTION_WORDS.split(), *_posts_using(pl.Series(names, dtype=pl.String))["term"]]
    now, then = max(len(today), 1), max(len(before), 1)
    posts, earlier = pl.col("posts"), pl.col("posts_right").fill_null(0)
    pooled = (posts + earlier) / (now + then)
    z = (posts / now - earlier / then) / (pooled * (1 - pooled) * (1 / now + 1 / then)).sqrt()
    return (
        _posts_using(today)
        .filter(posts >= _MIN_POSTS, ~pl.col("term").is_in(ignored), len(before) > 0)
        .join(_posts_using(before), on="term", how="left")
        .select("term", "posts", share=posts / now, usual_share=earlier / then, z=z.fill_nan(0))
        .filter(pl.col("z") >= _MIN_Z)
        .sort("z", "term", descending=[True, False])
        .head(top)
        .drop("z")
    )


def _posts_using(texts: pl.Series) -> pl.DataFrame:
    plain = texts.str.to_lowercase().str.replace_all(_NOT_WORDS, " ").str.replace_all("’", "'")
    words = plain.str.extract_all(_WORD).list.unique().explode().drop_nulls()
    return words.rename("term").value_counts(name="posts")
