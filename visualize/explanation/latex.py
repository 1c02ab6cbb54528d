"""Formulas as LaTeX that MathJax, KaTeX and amsmath all read. Users' labels stay text."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

MARK = re.compile("\1([0-9]+)\2")  # stands for one of a list of names

_TOKEN = re.compile(
    r"∂\x01\d+\x02/∂\x01\d+\x02|\x01\d+\x02|[\d.]+e−?\d+|\d+ terms|[₀-₉]+|_direct|[A-Za-z]\w*|.",
    re.ASCII,
)
_SYMBOL = re.compile(r"([A-Za-zα-ω])(⁽[⁰¹²³⁴-⁹]+⁾)?([₀-₉]+(?:,[₀-₉]+)?)?(\[\d+\])?")
_SIGNS = {"−": "-", "·": r"\cdot ", "²": "^2", "′": "'", "…": r"\cdots ", "∞": r"\infty "}
_SIGNS |= {"≤": r"\le ", "≥": r"\ge ", "≠": r"\ne ", "→": r"\to ", "<": "{<}", ">": "{>}"}
# Engines disagree on escapes inside \text, and agree on these outside it.
_ESCAPES = {sign: "\\" + sign for sign in "#$%&_{}"}
_ESCAPES |= {"\\": r"\backslash ", "^": r"{{}^\wedge}", "~": r"{\sim}", "<": "{<}", ">": "{>}"}
_ESCAPES |= {"|": r"\vert "}


def latex(formula: str, names: Sequence[str]) -> str:
    r"""A formula whose marks stand for `names`.

    >>> print(latex("σ(\x010\x02)^(−2) · 1e−7", ["w₁"]))
    \sigma ({w_{1}})^{(-2)} \cdot  {1{\times}10^{-7}}
    """
    written, before = [], ""
    opened: list[str] = []  # the brackets and exponents that are not yet closed
    for token in _TOKEN.findall(formula):
        if token == "|":
            token = "|(" if before in ("", " ", "(", "[", "|(", "^", "−", "/") else ")|"
        while opened[-1:] == ["^"] and token in (" ", ")", "]", ")|", ",", "/"):
            written.append("}")
            opened.pop()
        if token in ("(", "[", "|(", "^"):
            opened.append(token)
        elif token in (")", "]", ")|"):
            del opened[-1:]
        written.append(_token(token, names))
        before = token
    whole = "".join(written) + "}" * opened.count("^")
    return re.sub(r"\((\\frac.*?)\)(?=_\{\\text\{direct)", r"\\Big(\1\\Big)", whole)


def _token(token: str, names: Sequence[str]) -> str:
    marked = [symbol(names[int(i)]) for i in MARK.findall(token)]
    if len(marked) == 2:
        return rf"\frac{{\partial {marked[0]}}}{{\partial {marked[1]}}}"
    if marked:
        return marked[0]
    if scientific := re.fullmatch(r"([\d.]+)e(−?\d+)", token):
        return rf"{{{scientific[1]}{{\times}}10^{{{scientific[2].replace('−', '-')}}}}}"
    if token == "_direct" or "₀" <= token[0] <= "₉":
        return f"_{{{text(unicodedata.normalize('NFKC', token.lstrip('_')))}}}"
    if re.search("[A-Za-z]", token):
        return text(token)
    return {"^": "^{", "|(": r"\lvert ", ")|": r"\rvert "}.get(token) or _letter(token)


def symbol(name: str) -> str:
    r"""A name such as w⁽²⁾₁₃ as mathematics, and any other as text.

    >>> print(symbol("w⁽²⁾₁₃"), symbol("θ"), symbol("50% off"))
    {w^{(2)}_{13}} {\theta } {\text{50}\%\text{ off}}
    """
    found = _SYMBOL.fullmatch(name)
    if found is None:
        return f"{{{text(name)}}}"
    above, below, copy = (unicodedata.normalize("NFKC", part or "") for part in found.groups()[1:])
    scripts = (above and f"^{{{above}}}") + (below and f"_{{{below}}}")
    return f"{{{_letter(found[1])}{scripts}{copy}}}"


def text(words: str) -> str:
    """Words that are shown as they are typed, whatever signs they hold."""
    runs = re.split(f"([{re.escape(''.join(_ESCAPES))}])", words)
    return "".join(_ESCAPES.get(run) or rf"\text{{{run}}}" for run in runs if run)


def _letter(letter: str) -> str:
    if "α" <= letter <= "ω" and letter not in "ος":  # LaTeX has no command for these two
        return f"\\{unicodedata.name(letter).split()[-1].lower().replace('lamda', 'lambda')} "
    return _SIGNS.get(letter, letter)
