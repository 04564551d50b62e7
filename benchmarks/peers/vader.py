"""What the VADER peers share: the label, and the once-only count as one Redis script."""

import re

from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

COUNT_ONCE = """
if redis.call('SADD', KEYS[1], ARGV[1]) == 0 then return 0 end
redis.call('HINCRBY', KEYS[2], ARGV[2], 1)
redis.call('HINCRBY', KEYS[3], ARGV[2], 1)
return redis.call('INCR', KEYS[4])
"""
_analyzer = SentimentIntensityAnalyzer()


def verdict(text):
    score = _analyzer.polarity_scores(text)["compound"]
    return "positive" if score >= 0.05 else "negative" if score <= -0.05 else "neutral", score


def handles_pattern(banks):
    return re.compile(rf"@({'|'.join(banks)})\b", re.IGNORECASE)


def counts_for(post, pattern):
    """The script's keys and arguments for each bank that the post names."""
    banks = {bank.lower() for bank in pattern.findall(post["text"])}
    label, hour = banks and verdict(post["text"])[0], post["created_at"][:13]
    return [
        ([f"seen:{bank}", f"{bank}:{hour}", f"{bank}:{hour[:10]}", "total"], [post["id"], label])
        for bank in banks
    ]
