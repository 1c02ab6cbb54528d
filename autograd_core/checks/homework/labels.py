"""Finding a Value by its label, which may be typed on a plain keyboard."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable

from autograd_core.checks.reports import listed
from autograd_core.value import Value

MAX_LISTED = 60


def parts(label: str) -> tuple[str, ...]:
    """A label's words and numbers, without the marks that raise, lower or separate them.

    >>> parts("w⁽¹⁾₂₁"), parts("w^{(1)}_{21}"), parts("θ₁")
    (('w', '1', '21'), ('w', '1', '21'), ('theta', '1'))
    """
    plain = "".join(map(_spelt, unicodedata.normalize("NFKC", label)))
    return tuple(re.findall(r"\d+|[^\d\s_^,(){}\[\]\\]+", plain))


def _spelt(letter: str) -> str:
    match unicodedata.name(letter, "").replace("LAMDA", "LAMBDA").split():
        case ["GREEK", case, "LETTER", name]:
            return name.lower() if case == "SMALL" else name.title()
        case ["MINUS", "SIGN"]:
            return "-"
    return letter


_READINGS: list[Callable[[str], object]] = [str, parts, lambda label: "".join(parts(label))]


class Labels:
    """The labelled Values of a graph. The strictest reading of a label that finds any decides."""

    def __init__(self, order: list[Value]) -> None:
        self.nodes = [node for node in order if node.label]
        self.found: defaultdict[tuple[int, object], list[Value]] = defaultdict(list)
        for node in self.nodes:
            for way, reading in enumerate(_READINGS):
                self.found[way, reading(node.label)].append(node)

    def find(self, label: str) -> Value:
        if not isinstance(label, str):
            raise TypeError(f"The keys of answers are labels, such as 'w1', not {label!r:.60}.")
        readings = (self.found[way, reading(label)] for way, reading in enumerate(_READINGS))
        nodes: list[Value] = next(filter(None, readings), [])
        if not nodes:
            raise ValueError(f"No Value has the label {label!r}. {self._choices()}")
        if len(nodes) > 1:
            raise ValueError(
                f"The label {label!r} is ambiguous: it fits {len(nodes)} Values "
                f"({listed([node.label for node in nodes], 4)}). Each needs a label of its own, "
                f"and a network's are its own only for one example. {self._choices()}"
            )
        if not nodes[0].requires_grad:
            raise ValueError(f"{label!r} is data, which gets no gradient. {self._choices()}")
        return nodes[0]

    def _choices(self) -> str:
        labels = list(dict.fromkeys(node.label for node in self.nodes if node.requires_grad))
        if not labels:
            return (
                "Nothing with a gradient has a label yet: use Value(…, label='w') or .named('z')."
            )
        choices = f"The labels are: {listed(labels, MAX_LISTED)}."
        if fancy := next((label for label in labels if not label.isascii()), None):
            first, *rest = parts(fancy) or [fancy]
            if (typed := first + "_".join(rest)).isascii():
                choices += f" You can type {fancy} as {typed}."
        return choices
