"""SVR and the random forest, trained by scikit-learn and kept as plain arrays."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from scorer.regression.terms import Floats

Learner = Literal["svr", "forest"]
LEARNERS: tuple[Learner, ...] = ("svr", "forest")
Arrays = dict[str, NDArray[Any]]

_TREES = 60
_ROWS_AT_ONCE = 512
_LEAF = -1


def fit(learner: Learner, features: sparse.csr_array, scores: Floats) -> Arrays:
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.svm import LinearSVR

    indices, starts = features.indices.astype(np.int32), features.indptr.astype(np.int32)
    features = sparse.csr_array((features.data, indices, starts), features.shape)
    if learner == "svr":
        loss = "squared_epsilon_insensitive"
        svr = LinearSVR(C=0.25, epsilon=0.05, loss=loss, max_iter=20_000, random_state=0)
        svr.fit(features, scores)
        return {"weights": svr.coef_, "bias": svr.intercept_}

    forest = RandomForestRegressor(_TREES, max_features="sqrt", random_state=0)
    trees = [estimator.tree_ for estimator in forest.fit(features, scores).estimators_]
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    children = [
        np.where(pair == _LEAF, _LEAF, pair + root)
        for tree, root in zip(trees, roots, strict=True)
        for pair in [np.column_stack([tree.children_left, tree.children_right])]
    ]
    return {
        "roots": roots,
        "children": np.concatenate(children),
        "feature": np.concatenate([tree.feature for tree in trees]),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "value": np.concatenate([tree.value.ravel() for tree in trees]),
    }


def predict(arrays: Arrays, features: sparse.csr_array) -> Floats:
    if "weights" in arrays:
        scores: Floats = features @ arrays["weights"] + arrays["bias"]
        return scores
    starts = range(0, features.shape[0], _ROWS_AT_ONCE)
    parts = [_walk(arrays, features[start : start + _ROWS_AT_ONCE]) for start in starts]
    return np.concatenate([np.empty(0), *parts])


def _walk(forest: Arrays, features: sparse.csr_array) -> Floats:
    """Every row goes down every tree together, a level at a time."""
    values = features.astype(np.float32).toarray()
    children, trees = forest["children"], len(forest["roots"])
    nodes = np.tile(forest["roots"], len(values))
    walking = np.arange(len(nodes))
    while len(walking := walking[children[nodes[walking], 0] != _LEAF]):
        at = nodes[walking]
        goes_right = values[walking // trees, forest["feature"][at]] > forest["threshold"][at]
        nodes[walking] = children[at, goes_right.astype(np.intp)]
    means: Floats = forest["value"][nodes].reshape(-1, trees).mean(axis=1)
    return means
