"""Models as safetensors files, which hold numbers and text and never code."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from autograd_core import Value
from autograd_core.support.files import as_path, write_atomically
from autograd_core.support.interrupts import uninterrupted
from nn.module import Module
from nn.serialization.architecture import Architecture, build, describe, size
from nn.structure import Tensor, tensors

FORMAT, VERSION = "autograd-core", 1

# The most that a file can make `load` build. A model given as `into` raises the limits to its size.
MAX_LOADED_PARAMETERS = 2_000_000
MAX_LOADED_NEURONS = 100_000
MAX_HEADER_BYTES = 2_000_000


def save(model: Module, path: str | os.PathLike[str]) -> None:
    """Write the model's parameters and architecture. If that fails, an older file stays whole."""
    _check_model("save(model, path)", model)
    parameters = tensors(model)
    if not parameters:
        raise ValueError(f"This {type(model).__name__} has no parameters to save.")
    numbers, frozen = {}, {}
    for name, tensor in parameters.items():
        numbers[name] = np.array([p.data for p in tensor.flat]).reshape(tensor.shape)
        flags = [not p.requires_grad for p in tensor.flat]
        if any(flags):
            frozen[name] = np.packbits(flags).tobytes().hex()
    metadata = {
        "format": FORMAT,
        "format_version": str(VERSION),
        "architecture": json.dumps(describe(model, parameters)),
        "frozen": json.dumps(frozen),
    }
    write_atomically(as_path(path), safetensors.numpy.save(numbers, metadata))


def load(path: str | os.PathLike[str], into: Module | None = None) -> Any:
    """The model in a file that `save` wrote, bit for bit.

    A file holds no code. So for a Module or an activation function of your own, make the model
    and pass it as `into`. It gets all of the file's parameters, or, after an error, none.
    """
    path = as_path(path)
    if into is not None:
        _check_model("load(path, into=model)", into)
    parameters = {} if into is None else tensors(into)
    _check_file(path, parameters)
    with _reading(path):
        opened = safetensors.safe_open(path, framework="numpy")
    with opened as file:
        architecture, frozen = _metadata(path, file.metadata() or {})
        model = _rebuilt(path, architecture) if into is None else into
        parameters = parameters or tensors(model)
        problems = list(_mismatches(file, parameters))
        if into is not None:
            problems += _other_activations(architecture, describe(into, parameters))
        if problems:
            more = f"; and {len(problems) - 3} more" if len(problems) > 3 else ""
            fault = "is damaged" if into is None else f"does not fit this {type(into).__name__}"
            raise ValueError(f"{path} {fault}: {'; '.join(problems[:3])}{more}.")
        with _reading(path):
            numbers = {name: file.get_tensor(name) for name in parameters}
            to_freeze = [p for name in frozen for p in _flagged(parameters[name], frozen[name])]
    _assign(_paired(path, parameters, numbers), to_freeze)
    return model


def _check_model(call: str, model: object) -> None:
    if not isinstance(model, Module):
        raise TypeError(f"In {call}, the model is an nn.Module, not {model!r:.60}.")


def _check_file(path: Path, room_for: dict[str, Tensor]) -> None:
    """Refuse a foreign or oversized file from its first nine bytes and its length."""
    with path.open("rb") as file:
        start = file.read(9)
    if start[8:] != b"{":
        raise ValueError(
            f"{path} is not a model from nn.save: it is in another format, or cut off."
        )
    header, length = int.from_bytes(start[:8], "little"), path.stat().st_size
    if 8 + header > length:
        raise ValueError(f"{path} is cut off or damaged: it ends in the middle of its header.")
    count = sum(tensor.size for tensor in room_for.values())
    most_header = MAX_HEADER_BYTES + count + sum(300 + 8 * len(name) for name in room_for)
    if header > most_header:
        raise _too_large(path, header, most_header, "bytes of header")
    in_file, most = (length - 8 - header) // 8, max(MAX_LOADED_PARAMETERS, count)
    if in_file > most:
        raise _too_large(path, in_file, most, "parameters")


def _too_large(path: Path, found: int, most: int, things: str) -> ValueError:
    return ValueError(
        f"{path} is too large: it has {found:,} {things}, and the limit is {most:,}. "
        "For a larger model, make one of the same size and call load(path, into=model)."
    )


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Whatever goes wrong in making sense of the file's contents is the file's fault."""
    try:
        yield
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is cut off or damaged ({error!s:.200}).") from error
    except (AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise ValueError(f"{path} has damaged metadata ({error!r:.200}).") from error


def _metadata(path: Path, metadata: dict[str, str]) -> tuple[Architecture, dict[str, str]]:
    if metadata.get("format") != FORMAT:
        raise ValueError(f"{path} is a safetensors file, but not a model from nn.save.")
    with _reading(path):
        version = int(metadata["format_version"])
    if version != VERSION:
        advice = "It is newer: upgrade autograd-core." if version > VERSION else "It is damaged."
        raise ValueError(f"{path} has format version {version}, and {VERSION} is known. {advice}")
    with _reading(path):
        parts = json.loads(metadata["architecture"])
        return {name: dict(part) for name, part in parts.items()}, json.loads(metadata["frozen"])


def _rebuilt(path: Path, architecture: Architecture) -> Module:
    for part in architecture.values():
        if "needs" in part:
            raise ValueError(
                f"The model in {path} has {part['needs']!s:.200}, which a file cannot rebuild. "
                "Make the model as you did before, and call load(path, into=model)."
            )
    with _reading(path):
        parameters, neurons = size(architecture)
    if parameters > MAX_LOADED_PARAMETERS:
        raise _too_large(path, parameters, MAX_LOADED_PARAMETERS, "parameters")
    if neurons > MAX_LOADED_NEURONS:
        raise _too_large(path, neurons, MAX_LOADED_NEURONS, "neurons")
    if 8 * parameters > path.stat().st_size:
        raise ValueError(f"{path} is damaged: it is too short for its {parameters:,} parameters.")
    with _reading(path):
        model: Module = build(architecture)
        _check_model("a file", model)
    return model


def _mismatches(file: Any, parameters: dict[str, Tensor]) -> Iterator[str]:
    names = set(file.keys())
    for name, tensor in parameters.items():
        if name not in names:
            yield f"the file has no {name!r}"
            continue
        stored = file.get_slice(name)
        if (shape := tuple(stored.get_shape())) != tensor.shape:
            yield f"{name!r} has shape {shape} in the file, but {tensor.shape} in the model"
        elif stored.get_dtype() != "F64":
            yield f"{name!r} is {stored.get_dtype()}, not F64"
    for name in sorted(names - parameters.keys()):
        yield f"the model has no {name!r}"


def _other_activations(saved: Architecture, given: Architecture) -> Iterator[str]:
    for name, part in given.items():
        was, now = saved.get(name, {}).get("activation"), part.get("activation")
        if was and now and was != now:
            yield f"the activation of {name or 'the model'} is {was} in the file, but {now} here"


def _flagged(tensor: Tensor, bits: str) -> list[Value]:
    flags = np.unpackbits(np.frombuffer(bytes.fromhex(bits), np.uint8))
    return list(tensor[flags[: tensor.size].reshape(tensor.shape) == 1])


def _paired(
    path: Path, parameters: dict[str, Tensor], numbers: dict[str, Any]
) -> dict[Value, float]:
    """Each Value with its number. One that stands in two places needs the same number in both."""
    paired: dict[Value, float] = {}
    for name, tensor in parameters.items():
        for p, x in zip(tensor.flat, numbers[name].ravel().tolist(), strict=True):
            if (first := paired.setdefault(p, x)) is not x and first.hex() != x.hex():
                raise ValueError(f"The model shares a parameter of {name!r}, but {path} does not.")
    return paired


def _assign(numbers: dict[Value, float], to_freeze: list[Value]) -> None:
    def write() -> None:
        for p, x in numbers.items():
            p.data = x
        for p in to_freeze:
            p.requires_grad = False

    uninterrupted(write)
