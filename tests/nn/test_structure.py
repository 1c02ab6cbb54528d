"""Finding a model's Values, where lists of leaves are taken whole."""

import numpy as np

import nn
from autograd_core import Value
from nn.structure import dotted, leaves_in, tensors


def tangle():
    a, b, c, d, e = values = [Value(k) for k in range(5)]
    model = nn.Module()
    model.first, model.row, model.again = b, [a, b, c], [c, a]
    model.mixed, model.array = [a * 2, 1.5, d], np.array([[e, a]], dtype=object)
    model.group = {a}
    return model, values


def test_each_leaf_comes_once_at_its_first_place():
    model, _ = tangle()
    leaves, others = leaves_in(model)
    assert [p.data for p in leaves] == [1, 0, 2, 3, 4]
    assert [dotted(path) for path, _ in others] == ["mixed.0", "group"]


def test_a_shared_leaf_is_in_one_tensor():
    model, _ = tangle()
    found = {name: [p.data for p in tensor.flat] for name, tensor in tensors(model).items()}
    assert found == {"first": [1], "row.0": [0], "row.2": [2], "mixed.2": [3], "array": [4]}
