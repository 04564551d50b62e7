"""Peer: scikit-learn's TF-IDF over 1- and 2-grams with LinearSVC, in batches."""

import gzip
import sys
from itertools import islice
from pathlib import Path

import joblib
import orjson
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

action, posts, model_file = sys.argv[1:]
if action == "train":
    with gzip.open(posts) as lines:
        rows = list(map(orjson.loads, lines))
    model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), min_df=2), LinearSVC())
    joblib.dump(model.fit([r["text"] for r in rows], [r["label"] for r in rows]), model_file)
else:
    model = joblib.load(model_file)
    with Path(posts).open("rb") as lines:
        while rows := list(map(orjson.loads, islice(lines, 10_000))):
            margins = model.decision_function([row["text"] for row in rows])
            labels = model.classes_[margins.argmax(1)].tolist()
            scores = (margins[:, -1] - margins[:, 0]).clip(-1, 1).tolist()
            for row, label, score in zip(rows, labels, scores, strict=True):
                row["label"], row["score"] = label, score
            sys.stdout.buffer.write(b"\n".join(map(orjson.dumps, rows)) + b"\n")
