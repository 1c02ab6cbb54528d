"""Breaking a box's title into lines."""

import re

from autograd_core.support.display import shorten
from visualize.text import LONGEST_LABEL

WIDTHS = 14, 20, 26  # in letters; a tight title takes the first that needs only three lines


def wrap_title(title: str, tight: bool) -> list[str]:
    """At most three lines, broken between terms. A longer formula loses its middle."""
    widths = WIDTHS if tight else WIDTHS[-1:]
    terms = re.split(r"(?= [+−] )|(?<=, )" if re.search(" [=≈] ", title) else "(?<=: )", title)
    for depth in (0, 1):  # a bracket is broken only if it cannot stand on one line
        if max(map(_length, joined := _joined_within(terms, depth))) <= widths[-1] + 4:
            terms = joined
            break
    if tight and _length(terms[0]) > widths[0]:
        terms[:1] = re.split("(?<= [=≈] )", terms[0], maxsplit=1)
    longest = max(map(_length, terms))
    for width in widths:
        lines = [""]
        for term in terms:
            if lines[-1] and _length(lines[-1] + term) > max(width, longest):
                lines.append("")
            lines[-1] += term
        if len(lines) <= 3:
            break
    sides = re.split("(?<= [=≈]) ", title, maxsplit=1)
    if len(lines) > 1 and len(sides) == 2 and max(map(_length, sides)) <= max(width, longest):
        return sides  # a first line of "v = a", before "− b", would read as an equation
    if len(lines) > 3 and (call := re.match(r"(.* [=≈] \w+)\(.*, .*\)$", title)):
        return [f"{call[1]}(…)"]  # a call, whose operands the wires show
    if len(lines) > 3:
        lines[2:] = [f"… {terms[-1].strip()}"]
    return [shorten(line.strip(), 2 * LONGEST_LABEL) for line in lines if line]


def _joined_within(terms: list[str], depth: int) -> list[str]:
    """The terms, with no break inside more than `depth` brackets."""
    joined: list[str] = []
    opened = 0
    for term in terms:
        joined.append(joined.pop() + term if opened > depth else term)
        opened += term.count("(") - term.count(")")
    return joined


def _length(text: str) -> float:
    """About how many letters wide a text is: indices are narrow."""
    return len(text) - 0.4 * len(re.findall("[⁰-₉¹²³]", text))
