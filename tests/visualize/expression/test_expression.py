"""Typed expressions: what the user meant, or one line that says what is wrong."""

import math

import mpmath
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import autograd_core
from autograd_core import Value, grad
from autograd_core.functions import erfc
from autograd_core.graph import topological_order
from visualize.expression import (
    MAX_DEPTH,
    MAX_LENGTH,
    ExpressionError,
    evaluate,
    functions,
    read_values,
)


def leaves():
    return {"x": Value(3.0, "x"), "w1": Value(0.5, "w1"), "lambda": Value(2.0, "lambda")}


@pytest.mark.parametrize(
    ("text", "value", "slope"),
    [
        ("x^2 + 1", 10, 6),
        ("2*x^2", 18, 12),
        ("-x^2", -9, -6),
        ("2^x^2", 512, 512 * math.log(2) * 6),
        ("x**-1", 1 / 3, -1 / 9),
        ("x² + x⁻¹", 9 + 1 / 3, 6 - 1 / 9),
        ("(x²)⁻¹ + x⁺¹", 1 / 9 + 3, 1 - 2 / 27),
        ("tan(x)", math.tan(3), 1 / math.cos(3) ** 2),
        ("log10(x)", math.log10(3), 1 / (3 * math.log(10))),
        ("arctan(x) + pow(x, 2)", math.atan(3) + 9, 6.1),
        ("f(x) = x^2", 9, 6),
        ("L(x, w₁) = w1 * x; g(x) = L(x, w1)^2 + L", 3.75, 2),
        ("σ(x) = 1/(1 + exp(3 - x))", 0.5, 0.25),
        ("ln(x)", math.log(3), 1 / 3),
        ("1 − 2 × x ÷ 4 · 3", -3.5, -1.5),
        ("  x\n + 007 + .5e1", 15, 1),
        ("lambda * w₁ * x", 3, 1),
        ("e^x", math.exp(3), math.exp(3)),
        ("cos(π*x/6)", 0, -math.pi / 6),
        ("σ(x - 3)", 0.5, 0.25),
        ("max(x, 1) + min(x, 1) + abs(-x)", 7, 2),
        ("where(0 < x ≤ 2, x, 5*x)", 15, 5),
        ("(x == 3) * x", 3, 1),
        ("dot([w1, 2], [x, x], bias=1)", 8.5, 2.5),
        ("softmax([x, 3])[1]", 0.5, -0.25),
        ("bce(sigmoid(x - 3), 1)", math.log(2), -0.5),
        ("bce(x - 3, 1, from_logits=True)", math.log(2), -0.5),
        ("cross_entropy(softmax([x, 3]), 0)", math.log(2), -0.5),
        ("h = x*x; y = h*h + h", 90, 114),
        ("+".join("x" * 500), 1500, 500),
    ],
    ids=lambda given: str(given)[:30],
)
def test_what_the_user_meant(text, value, slope):
    known = leaves()
    root = evaluate(text, known)
    assert [root.data, *grad(root, [known["x"]])] == pytest.approx([value, slope], abs=1e-12)


def test_parts_name_the_values_on_the_way():
    order = topological_order(evaluate("c = 2; z = c*x; same = z; a = tanh(same)", leaves()))
    assert [v.label for v in order] == ["x", "c", "z", "a"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2x", r"write 2\*x"),
        ("(x)(x)", "operator is missing"),
        ("x²⁻¹", r"Write \^\(2-1\)"),
        ("x²⁺¹", "not a whole number"),
        ("eˣ", r"Write \^\(x\)"),
        ("x⁽²⁾", "not a whole number"),
        ("x² ⁻¹", "another power"),
        ("x²^3", "another power"),
        ("x²**3", "another power"),
        ("√x", r"sqrt\(x\)"),
        ("f(x) = x^2; f(w1)", r"f\(x\) names one value"),
        ("f(2) = x", "no function f"),
        ("x + y", "y has no value"),
        ("x.real", "x.real is an attribute"),
        ('open("f")', "no function open"),
        ("sigmod(x)", "Did you mean sigmoid"),
        ("record(x)", "no function record"),
        ("sin x", "needs brackets"),
        ("sin + x", "needs brackets"),
        ("0,5*x", "decimal"),
        ("(x", "never closed"),
        ("[x)", "no opening bracket"),
        ("x +", "ends too early"),
        ("x + / 2", "cannot be read at 'x . / 2'"),
        ("*x", "nothing on its left"),
        ("x # two", "'#' cannot be used"),
        ("x % 2", "'%' cannot be used"),
        ("|x|", r"abs\(x\)"),
        (" ", "empty"),
        ("2 + 3", "no name"),
        ("1e999 * x", "too large"),
        ("[x] * 1e9", "list stands where"),
        ("softmax([x, 1])", "result is a list"),
        ("softmax([x, 1])[2]", "from 0 to 1"),
        ("x[0]", "Only a list"),
        ("exp(x, x)", "takes 1 operand"),
        ("dot([x], [x], bias=1, bias=2)", "twice|cannot be read"),
        ("x = 1; x", "twice"),
        ("x; x", "names one value"),
        ("x" * (MAX_LENGTH + 1), "limit is 1,000"),
        ("(" * (MAX_DEPTH + 1) + "x" + ")" * (MAX_DEPTH + 1), "limit, which is 50"),
    ],
    ids=lambda given: given[:30],
)
def test_a_mistake_is_named(text, cause):
    with pytest.raises(ExpressionError, match=cause):
        evaluate(text, leaves())


def test_a_tower_of_powers_overflows_as_floats_do():
    assert evaluate("9^9^9^9^9 * x", leaves()).data == math.inf


def test_a_new_export_needs_no_change_here(monkeypatch):
    assert "erfc" not in functions()
    monkeypatch.setattr(autograd_core, "erfc", erfc, raising=False)
    monkeypatch.setattr(autograd_core, "__all__", [*autograd_core.__all__, "erfc"])
    assert evaluate("erfc(x)", leaves()).data == pytest.approx(math.erfc(3))


@pytest.mark.parametrize(
    "words",
    [["w=-0.5"], ["w = -0.5"], ["w", "=", "-0.5"], ["w=", "−.5"], ["w", "=-5e-1"], ["w=-0.5,"]],
)
def test_a_value_however_it_is_spaced(words):
    assert read_values([*words, "x=2"]) == {"w": -0.5, "x": 2}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("w=0,5", "decimal point: w=0.5"),
        ("w", "not name=value"),
        ("2w=1", "not name=value"),
        ("w=", "w needs a number"),
        ("w=nan", "w needs a number"),
        ("w=1e999", "too large"),
        ("w1=1 w₁=2", "twice"),
    ],
)
def test_a_bad_value_is_named(words, cause):
    with pytest.raises(ExpressionError, match=cause):
        read_values(words.split())


PIECES = [*"x()[],;=+-*/^<>.²−×0123 ", "**", "==", "w1", "z", "1e308", "True", "if", "bias="]
ATOMS = st.sampled_from(["x", "w1", "0", "1", "0.5", "-2", "1e308", "True", "[]"])
NAMES = st.sampled_from(sorted(functions()))
SOUP = st.lists(st.sampled_from(PIECES) | NAMES.map("{}(".format), max_size=12).map("".join)
WELL_FORMED = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        st.builds("({}{}{})".format, inner, st.sampled_from([*"+-*/^<,", "=="]), inner),
        st.builds("{}({})".format, NAMES, st.lists(inner, max_size=3).map(",".join)),
        st.builds("[{}]".format, st.lists(inner, max_size=3).map(",".join)),
        st.builds("{}[{}]".format, inner, ATOMS),
    ),
    max_leaves=8,
)


@settings(max_examples=600)
@given(st.text(max_size=20) | SOUP | WELL_FORMED)
def test_any_text_gives_a_value_or_a_one_line_reason(text):
    try:
        outcome = evaluate(text, leaves())
    except (ValueError, ZeroDivisionError) as error:
        outcome = str(error).splitlines()
    assert isinstance(outcome, Value) or len(outcome) == 1


@settings(max_examples=200)
@given(st.lists(st.text(max_size=6) | st.text("wx=−-.,e019 ", max_size=6), max_size=4))
def test_any_words_give_finite_numbers_or_a_one_line_reason(words):
    try:
        fine = all(map(math.isfinite, read_values(words).values()))
    except ExpressionError as error:
        fine = len(str(error).splitlines()) == 1
    assert fine


SMOOTH = st.recursive(
    st.sampled_from(["x", "2", "0.5"]),
    lambda inner: st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from("+-*"), inner),
        st.builds(
            "{}({}){}".format,
            st.sampled_from(["", "-", "sin", "tanh"]),
            inner,
            st.sampled_from(["", "^2", "/3"]),
        ),
    ),
    max_leaves=6,
)


@settings(max_examples=150)
@given(SMOOTH)
def test_value_and_slope_agree_with_python_and_mpmath(text):
    def reference(x):
        return eval(f"x + {text}".replace("^", "**"), {**vars(mpmath), "x": x})

    x = Value(0.7)
    root = evaluate(f"x + {text}", {"x": x})
    expected = [float(reference(mpmath.mpf(0.7))), float(mpmath.diff(reference, 0.7))]
    assert [root.data, *grad(root, [x])] == pytest.approx(expected, rel=1e-8, abs=1e-8)
