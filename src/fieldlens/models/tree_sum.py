"""A sum of regression trees, in one array."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fieldlens import threads
from fieldlens.core import Floats, Integers
from fieldlens.kernels import kernel

LEAF = -1
BLOCK_ROWS = 1024  # they stay in the processor's cache while all trees pass over them

NODE = np.dtype(
    [
        ("left", np.int32),  # counted from the tree's own root; LEAF at a leaf
        ("right", np.int32),
        ("column", np.int32),
        ("gap_left", np.bool_),  # whether NaN goes left
        ("threshold", np.float64),  # a value goes left if it is at most this
        ("cover", np.float64),  # weight of the training rows that reach the node
        ("value", np.float64),
    ]
)


def tree_of(**fields: Any) -> np.ndarray:
    """One tree, from an array for each field of NODE."""
    tree = np.zeros(len(fields["left"]), NODE)
    for name in NODE.names or ():
        tree[name] = fields[name]
    return tree


@dataclass(frozen=True)
class TreeSum:
    offset: float
    nodes: np.ndarray
    roots: Integers

    @classmethod
    def of(cls, offset: float, trees: Sequence[np.ndarray], weights: Any = 1.0) -> Self:
        """`offset + Σ weight × tree`."""
        sizes = np.array([len(tree) for tree in trees])
        nodes = np.concatenate(trees)
        nodes["value"] *= np.repeat(np.broadcast_to(weights, len(trees)), sizes)
        return cls(float(offset), nodes, np.cumsum(sizes) - sizes)

    @classmethod
    def of_scikit_learn(
        cls, offset: float, members: Sequence[Any], weights: Any, columns: Sequence[Any]
    ) -> Self:
        """`offset + Σ weight × member.predict(X[:, columns])`."""
        trees = [
            tree_of(
                left=tree.children_left,
                right=tree.children_right,
                column=np.take(own_columns, tree.feature, mode="clip"),
                gap_left=tree.missing_go_to_left,
                threshold=tree.threshold,
                cover=tree.weighted_n_node_samples,
                value=tree.value[:, 0, 0],
            )
            for tree, own_columns in zip((each.tree_ for each in members), columns, strict=True)
        ]
        return cls.of(offset, trees, weights)

    @classmethod
    def of_fitted(cls, fitted: Any) -> Self:
        """From a tree, a forest or gradient boosting of scikit-learn."""
        members = list(np.ravel(getattr(fitted, "estimators_", [fitted])))
        offset, weight = 0, 1 / len(members)
        if hasattr(fitted, "learning_rate"):
            offset = np.ravel(getattr(fitted.init_, "constant_", 0))[0]
            weight = fitted.learning_rate
        columns = np.arange(fitted.n_features_in_)
        return cls.of_scikit_learn(offset, members, weight, [columns] * len(members))

    def predict(self, X: Floats) -> Floats:
        """Inputs are rounded to single precision, as scikit-learn's trees round them."""

        def block(rows: slice) -> Floats:
            return total(self.nodes, self.roots, np.array(X[rows], np.float32, order="C"))

        return self.offset + np.concatenate(threads.map_blocks(block, len(X), BLOCK_ROWS))


@kernel(inline="always")
def goes_left(value: float, threshold: float, gap_left: bool) -> bool:
    return (value <= threshold) | (gap_left & (value != value))


@kernel()
def total(nodes: np.ndarray, roots: Integers, X: Floats) -> Floats:
    """The sum of the leaves that each row reaches. A node must come before its children.

    All rows go down a level at a time, and a leaf is its own child: so the inner loop has no
    branch, which no processor could foresee. Unsigned positions spare the test for a negative one.
    """
    sums, places = np.zeros(len(X)), np.empty(len(X), np.uint32)
    for tree, root in enumerate(roots):
        own = nodes[root : roots[tree + 1] if tree + 1 < len(roots) else len(nodes)]
        children, columns = np.empty((len(own), 2), np.uint32), np.zeros(len(own), np.uint32)
        levels = np.zeros(len(own), np.int64)
        for at, node in enumerate(own):
            children[at, 0] = children[at, 1] = at
            if node.left != LEAF:
                children[at, 0], children[at, 1], columns[at] = node.right, node.left, node.column
                levels[node.left] = levels[node.right] = levels[at] + 1
        places[:] = 0
        for _ in range(levels.max()):
            for row in range(len(X)):
                place = places[row]
                node = own[place]
                is_left = goes_left(X[row, columns[place]], node.threshold, node.gap_left)
                places[row] = children[place, np.uint8(is_left)]
        for row in range(len(X)):
            sums[row] += own[places[row]].value
    return sums
