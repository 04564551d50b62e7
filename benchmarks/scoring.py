"""`tickertone score` on one core, JSON in and out, against each peer on the same posts."""

from benchmarks.measuring import Bench, compare
from benchmarks.posts import data_folder, write_real
from tests.support.processes import command

_MILLION = 1_000_000


def fast(bench: Bench) -> None:
    posts, model = bench.bank_posts(_MILLION), bench.folder / "tfidf.joblib"
    bench.run(
        bench.peer("tfidf_svm", "train", data_folder() / "labelled/tweeteval.train.jsonl.gz", model)
    )
    ours = bench.run(command("score", posts, "--scorer", "fast"), cores=1)
    theirs = bench.run(bench.peer("tfidf_svm", "score", posts, model), cores=1)
    compare("`score`, `fast`", (_MILLION, ours), "TF-IDF and LinearSVC", (_MILLION, theirs))


def lexicon(bench: Bench) -> None:
    posts = bench.bank_posts(_MILLION)
    ours = bench.run(command("score", posts, "--scorer", "lexicon"), cores=1)
    theirs = bench.run(bench.peer("vader_score", posts), cores=1)
    compare("`score`, `lexicon`", (_MILLION, ours), "VADER", (_MILLION, theirs))


def best(bench: Bench) -> None:
    """The peer gets the first 600 of the posts, and its long start-up is not held against it."""
    ours = bench.run(command("score", write_real(bench.folder / "real.jsonl", 20_000)), cores=1)
    theirs = bench.run(bench.peer("roberta", write_real(bench.folder / "few.jsonl", 600)), cores=1)
    theirs = theirs._replace(seconds=float(theirs.output))
    compare("`score`, `best`", (20_000, ours), "RoBERTa-base", (600, theirs))
