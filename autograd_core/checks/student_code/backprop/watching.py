"""Seeing, and replacing, the arrays that a loss computes from its parameters."""

from collections.abc import Callable
from typing import Any

import numpy as np

from autograd_core.checks.student_code.backprop.measuring import Floats, Loss, Params

Hook = Callable[[Floats], Floats]


def watched(loss: Loss, hook: Hook) -> Loss:
    """The loss, with each array from the parameters kept in float64, and passed through `hook`."""

    def unwrap(x: Any) -> Any:
        if type(x) in (list, tuple):
            return type(x)(map(unwrap, x))
        return seen(x.view(np.ndarray)) if isinstance(x, Watched) else x

    last = [0.0]  # the latest single number

    def seen(x: Any) -> Any:
        if x.size == 1 and x.dtype.kind == "f":
            last[0] = x.item()
        return hook(x) if x.dtype.kind == "f" else x

    def wrap(x: Any) -> Any:
        plain = isinstance(x, (np.ndarray, np.floating))
        return np.asarray(seen(np.asarray(x))).view(Watched) if plain else x

    class Watched(np.ndarray):
        def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
            out = options.get("out")
            options |= {k: np.asarray(x) for k, x in options.items() if isinstance(x, Watched)}
            if out:
                options["out"] = tuple(map(np.asarray, out))
            result = getattr(ufunc, method)(*unwrap(inputs), **options)
            return out[0].view(Watched) if out else wrap(result)

        def __array_function__(self, f: Any, types: Any, inputs: Any, options: Any) -> Any:
            return wrap(f(*unwrap(inputs), **{k: unwrap(x) for k, x in options.items()}))

        def __getitem__(self, index: Any) -> Any:
            return wrap(unwrap(self)[index])

        def astype(self, dtype: Any, *rest: Any, **options: Any) -> Any:
            """Float32 would hide the small steps that are being measured."""
            return super().astype(float if np.dtype(dtype).kind == "f" else dtype, *rest, **options)

        def dot(self, other: Any) -> Any:  # type: ignore[override]
            return np.dot(self, other)

    def run(params: Params) -> float:
        result = loss({name: np.asarray(x).view(Watched) for name, x in params.items()})
        return last[0] if float(np.float32(last[0])) == result else result  # before it was rounded

    return run
