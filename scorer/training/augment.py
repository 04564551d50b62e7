"""More rows made from the labelled ones, to teach a model whose sentiment is being asked for."""

import numpy as np
import polars as pl

from scorer.targets import KINDS, TARGET, kinds_of, mask_target
from scorer.training.corpus import CASHTAG

RIVALS = (
    *("Barclays", "Wells Fargo", "Chase", "Monzo", "HSBC", "Citi", "Lloyds", "NatWest", "HDFC"),
    *("Access Bank", "GTBank", "Zenith", "UBA", "Kuda", "Equity Bank", "Santander", "Fidelity"),
    *("Capital One", "Revolut", "PayPal", "SBI", "Capitec", "First Bank", "Delta", "Verizon"),
    *("Vodafone", "MTN", "Amazon", "Tesco", "Ally", "Starling", "Bank of America", "Sterling"),
)
_JOINS = (". ", ". ", ", ", " but ", " while ", ". Meanwhile ", "\n", " and ", "; ")
_SHORT = 90
_DATE = (
    r"(?i) ?(?-u:\b)(?:(?:on|this|next|last|the|in) )?(?:tomorrow|tonight|[0-9]+(?:st|nd|rd|th)"
    r"|(?:mon|tues|wednes|thurs|fri|satur|sun)day|sat|sun|may|march|april|june|july|aug(?:ust)?"
    r"|jan(?:uary)?|feb(?:ruary)?|(?:sept|nov|dec)(?:ember)?|oct(?:ober)?)(?-u:\b)"
)
_OPPOSITES = (
    "up/down higher/lower high/low highs/lows highest/lowest above/below more/less best/worst "
    "better/worse strong/weak stronger/weaker strength/weakness rise/fall rises/falls rose/fell "
    "rising/falling gain/loss gains/losses profit/deficit climb/slip climbs/slips jump/drop "
    "jumps/drops surge/plunge surges/plunges soar/tumble soars/tumbles rally/slump rallies/slides "
    "beat/miss beats/misses tops/trails raise/reduce raises/cuts raised/cut boosts/slashes "
    "lifts/lowers increase/decrease increases/declines growth/decline grows/shrinks wins/loses "
    "upgrade/downgrade upgrades/downgrades upgraded/downgraded upside/downside buy/sell "
    "buying/selling bought/sold bull/bear bulls/bears bullish/bearish long/short calls/puts "
    "positive/negative outperform/underperform overweight/underweight widens/narrows green/red "
    "hopes/fears optimism/pessimism approves/rejects accelerates/slows undervalued/overvalued"
)


def vary_targets(rows: pl.DataFrame, seed: int) -> pl.DataFrame:
    """Let each kind of target be seen with each kind of post, whichever its set happened to use."""
    draw = pl.lit(pl.Series(np.random.default_rng(seed).random(len(rows))))
    text, target, source = pl.col("text"), pl.col("target"), pl.col("source")
    cashtags = text.str.extract_all(CASHTAG).list.unique()
    lone_cashtag = pl.when(cashtags.list.len() == 1).then(cashtags.list.first())
    as_cashtag = source.is_in(["sentfin", "finentity"]) & (draw < 0.35)
    return rows.with_columns(
        text=pl.when(as_cashtag)
        .then(text.str.replace_all(target.fill_null(TARGET), "$ACME", literal=True))
        .otherwise(text),
        target=pl.when(as_cashtag)
        .then(pl.lit("$ACME"))
        .when(source.is_in(["finnews", "pyfin"]) & (draw < 0.3))
        .then(lone_cashtag)
        .when(source.is_in(["stocktwits", "stockemotions"]) & (draw < 0.15))
        .then(None)
        .when(source.is_in(["stocknet", "tickers"]) & (draw < 0.5) & (cashtags.list.len() == 1))
        .then(None)
        .when(source.is_in(["banks", "complaints", "apple", "written"]) & (draw < 0.08))
        .then(None)
        .otherwise(target),
    )


def drop_dates(rows: pl.DataFrame, seed: int) -> pl.DataFrame:
    """TweetEval's training posts were collected for naming a day. Other posts mostly name none."""
    draw = pl.lit(pl.Series(np.random.default_rng(seed).random(len(rows))))
    text = pl.col("text")
    undated = pl.when((pl.col("source") == "tweeteval") & (draw < 0.7))
    return rows.with_columns(text=undated.then(text.str.replace_all(_DATE, "")).otherwise(text))


def join_pairs(rows: pl.DataFrame, count: int, seed: int) -> pl.DataFrame:
    """Two short posts about different companies as one, with the label of the one asked about."""
    random = np.random.default_rng(seed)
    short = rows.filter(
        pl.col("text").str.len_chars() < _SHORT,
        pl.col("label").is_in(["positive", "negative", "neutral"]),
        pl.col("target").is_not_null(),
    )
    short = short.with_columns(masked=mask_target(short), kind=kinds_of(short)).filter(
        pl.col("masked").str.contains(TARGET), ~pl.col("masked").str.contains(r"[@$][A-Za-z]")
    )
    pairs = []
    for (kind,), group in short.group_by("kind", maintain_order=True):
        size = count * len(group) // len(short)
        asked, other = (group[random.integers(len(group), size=size)] for _ in range(2))
        sign = {"handle": "@", "cashtag": "$"}.get(KINDS[kind])
        rival = pl.lit(f"{sign}RIVAL") if sign else pl.lit(pl.Series(random.choice(RIVALS, size)))
        aside = pl.lit(other["masked"]).str.split(TARGET).list.join(rival)
        join, text = pl.lit(pl.Series(random.choice(_JOINS, size))), pl.col("text")
        joined = (
            pl.when(pl.lit(pl.Series(random.random(size) < 0.5)))
            .then(text + join + aside)
            .otherwise(aside + join + text)
        )
        pairs.append(asked.with_columns(text=joined, source=pl.lit("pairs")).select(rows.columns))
    return pl.concat([rows.clear(), *pairs])


def splice(rows: pl.DataFrame, seed: int) -> pl.DataFrame:
    """The start of each post with the end of another from its set, for a teacher to label."""
    random = np.random.default_rng(seed)
    words = pl.col("masked").str.split(" ")
    cut = (words.list.len() * pl.lit(pl.Series(random.uniform(0.3, 0.8, len(rows))))).cast(pl.Int64)
    halves = rows.with_columns(masked=mask_target(rows)).with_columns(
        start=words.list.head(cut).list.join(" "), end=words.list.slice(cut).list.join(" ")
    )
    spliced = pl.col("start") + " " + pl.col("end").shuffle(seed).over("source")
    return halves.select(
        text=spliced.str.split(TARGET).list.join(pl.col("target").fill_null("")),
        target="target",
        label=pl.lit(None, pl.String),
        key="key",
        source=pl.lit("spliced"),
    )


def reverse_moves(rows: pl.DataFrame) -> pl.DataFrame:
    """Posts that name a move, with each such word turned around, for a teacher to label."""
    pairs = [pair.split("/") for pair in f"{_OPPOSITES} {_OPPOSITES.title()}".split()]
    swaps = dict(pairs) | {second: first for first, second in pairs}
    words = pl.col("text").str.split(" ")
    reversed_text = words.list.eval(pl.element().replace(swaps)).list.join(" ")
    return rows.filter(reversed_text != pl.col("text")).with_columns(
        text=reversed_text, label=pl.lit(None, pl.String), source=pl.lit("reversed")
    )
