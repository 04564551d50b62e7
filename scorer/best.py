"""The `best` scorer: a small transformer, which reads each post only as deeply as it must.

The `fast` model goes first. After it, and after each stage of the transformer, a post leaves
if the evidence so far is clear enough. That depends on the post alone, never on its batch.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime
import polars as pl
from numpy.typing import NDArray

from scorer.fast import FastScorer
from scorer.linear import Floats, chances, verdicts_from_logits
from scorer.model_folder import BUILT_IN, opened
from scorer.targets import by_genre
from scorer.wordpieces import encode, make_tokenizer, summary_weights
from tickertone_core.settings import Settings

VOCABULARY_FILE = "vocabulary.txt"
LINEAR_FOLDER = "fast"
_CHUNK_ROWS = 2048
_GROUP_ROWS = 16  # Keeps a group's activations in the processor's cache.


@dataclass(frozen=True)
class Stage:
    file: str
    carried: float
    """The weight of the logits so far."""

    weight: float
    """The weight of this stage's own logits."""

    sure: dict[str, list[float]]
    """By genre and leading label, the chance at which a post skips this stage."""

    def is_needed(self, logits: Floats, genres: NDArray[np.int32]) -> NDArray[np.bool_]:
        limits = by_genre(self.sure)[genres, logits.argmax(axis=1)]
        needed: NDArray[np.bool_] = chances(logits).max(axis=0) < limits
        return needed

    def blend(self, so_far: Floats, own: Floats) -> Floats:
        return self.carried * so_far + self.weight * own


class BestScorer:
    name = "best"

    def __init__(self, folder: Path) -> None:
        with opened(folder) as manifest:
            self.version: str = manifest["version"]
            self._linear = FastScorer(folder / LINEAR_FOLDER)
            self._tokenizer = make_tokenizer((folder / VOCABULARY_FILE).read_text("utf-8").split())
            self._stages = [Stage(**stage) for stage in manifest["stages"]]
            self._sessions = [open_session(folder / stage.file) for stage in self._stages]
            self._biases = by_genre(manifest["biases"])

    def score(self, posts: pl.DataFrame) -> pl.DataFrame:
        logits, genres = self._linear.read(posts)
        unsure = np.flatnonzero(self._stages[0].is_needed(logits + self._biases[genres], genres))
        # ONNX Runtime releases the interpreter's lock, so these threads use every core.
        with ThreadPoolExecutor(_cores()) as pool:
            jobs = []
            for start in range(0, len(unsure), _CHUNK_ROWS):
                rows = unsure[start : start + _CHUNK_ROWS]
                pieces = encode(posts[rows], self._tokenizer)
                # Longest first, so that the threads finish together.
                for group in reversed(pieces.groups(np.arange(len(rows)), _GROUP_ROWS)):
                    ids, members = pieces.matrix(group), rows[group]
                    job = pool.submit(self._read, ids, logits[members], genres[members])
                    jobs.append((members, job))
            try:
                for members, job in jobs:
                    logits[members] = job.result()
            finally:
                pool.shutdown(cancel_futures=True)  # Ctrl-C need not wait for the whole batch.
        return verdicts_from_logits(logits + self._biases[genres])

    def _read(self, ids: NDArray[np.int32], logits: Floats, genres: NDArray[np.int32]) -> Floats:
        """Take rows of one length through the stages, each until it is settled."""
        rows, state, weights = np.arange(len(ids)), ids, summary_weights(ids)
        for stage, session in zip(self._stages, self._sessions, strict=True):
            unsure = stage.is_needed(logits[rows] + self._biases[genres[rows]], genres[rows])
            rows, state = rows[unsure], state[unsure]
            if len(rows) == 0:
                break
            own, state = session.run(None, {"input": state, "summary_weights": weights[rows]})
            logits[rows] = stage.blend(logits[rows], own[:, 0])
        return logits


def load(folder: Path | None, settings: Settings) -> BestScorer:
    return BestScorer(folder or BUILT_IN / "best")


def open_session(path: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    # The graph is written as it should run. The fused form of its layer norms is ten times slower.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_pattern = False  # It would keep a plan for every shape of batch.
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
