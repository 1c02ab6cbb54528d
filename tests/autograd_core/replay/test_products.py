"""The small matrix products against NumPy, in the tiles of each kind of processor."""

import ctypes
import itertools

import numpy as np
import pytest

from autograd_core.replay.jit import products

SIZES = [1, 2, 3, 4, 7, 13]
rng = np.random.default_rng(0)


@pytest.fixture(params=[(8, 16), (4, 8), (2, 16), (2, 8)], ids=["avx512", "avx", "neon", "sse"])
def build(request, monkeypatch):
    """Compiles a product for those registers. LLVM fits it to the ones that this machine has."""
    monkeypatch.setattr(products, "registers", lambda: request.param)

    def compiled(product, *options):
        address = product.__wrapped__(*options)

        def call(*given):
            integers = [x.ctypes.data if isinstance(x, np.ndarray) else x for x in given]
            ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * len(given))(address)(*integers)

        return call

    return compiled


def lengths(ragged):
    return [1, 5, 8, 39, 77] if ragged else [8, 24, 32, 104]


@pytest.mark.parametrize("ragged", [False, True])
@pytest.mark.parametrize("accumulate", [False, True])
def test_combine(build, accumulate, ragged):
    combine = build(products.combine, accumulate, ragged)
    for m, k, n in itertools.product(SIZES, [0, 1, 6], lengths(ragged)):
        A, B, C, bias = (rng.normal(size=shape) for shape in [(m, k), (k, n), (m + 1, n + 3), m])
        expected = C.copy()
        expected[:m, :n] = A @ B + (C[:m, :n] if accumulate else bias[:, None])
        combine(C, n + 3, A, k, 1, B, n, m, k, n, bias, 1)
        np.testing.assert_allclose(C, expected, atol=1e-13)


@pytest.mark.parametrize("ragged", [False, True])
def test_inner(build, ragged):
    inner = build(products.inner, ragged)
    for m, k, n in itertools.product(SIZES, SIZES, lengths(ragged)):
        A, B, C = (rng.normal(size=shape) for shape in [(m, n), (k, n), (m + 1, k + 3)])
        expected = C.copy()
        expected[:m, :k] += A @ B.T
        inner(C, k + 3, A, n, B, n, m, k, n)
        np.testing.assert_allclose(C, expected, atol=1e-13)


def test_transpose(build):
    transpose = build(products.transpose)
    for n in [*SIZES, 8, 27]:
        rows, found = rng.normal(size=(8, n)), np.zeros((n + 1, 16))
        transpose(found, 16, n, *rows)
        np.testing.assert_array_equal(found, np.pad(rows.T, [(0, 1), (0, 8)]))
