"""A built wheel holds everything that it needs."""

import json
import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=CHECKOUT, check=True, capture_output=True)
    with ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder)
    return folder


@pytest.mark.parametrize("scorer", ["best", "fast", "svm", "lexicon"])
def test_it_counts_away_from_the_checkout_without_nltk_data(unpacked, scorer, tmp_path):
    env = {"PATH": os.environ["PATH"], "PYTHONPATH": str(unpacked), "HOME": str(tmp_path)}
    post = {"id": "1", "text": "@gtbank terrible service", "created_at": "2024-03-05T12:00:00Z"}
    Path("post.jsonl").write_text(json.dumps(post))

    def run(*arguments):
        return subprocess.check_output([sys.executable, *arguments], env=env, text=True)

    assert run("-c", "import scorer; print(scorer.__file__)").startswith(str(unpacked))
    run(
        "-m", "tickertone", "replay", "post.jsonl", "--preset", "nigerian-banks", "--scorer", scorer
    )
    (row,) = json.loads(run("-m", "tickertone", "counts", "--format", "json"))
    assert (row["entity"], row["negative"]) == ("gtbank", 1)
