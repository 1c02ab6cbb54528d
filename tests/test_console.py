"""Everything public prints on a console that lacks the signs of mathematics."""

import os
import subprocess
import sys

import pytest

PRINT_EVERYTHING = """
import autograd_core as ac, nn, visualize as viz

sigma, theta, rare = "\\u03c3", "\\u03b8", "\\u4e2d"
op = ac.define_op(sigma + rare, lambda x: 2 * x, lambda x, out: 3)
model = nn.MLP(2, [2, 1], op, "sigmoid", seed=0)
setattr(model, theta, ac.Value(1.0, theta + rare))
loss = nn.bce(model([1, 2]), 1).named("L")
weight = model.layers[0].neurons[0].w[1]
history = nn.minimize(lambda u: u * u, 1, lr=0.1)
try:
    ac.gradcheck(lambda: op(weight), params=[weight])
except ac.GradientError as error:
    wrong = [error, error.report, error.report.fault, error.report.rows]
check = ac.gradcheck(lambda: weight * weight, params=[weight])
things = [
    weight, f"{weight}", model.parameters(), op, model, model.layers[0].neurons, model.summary(),
    history, history.diagnose(), nn.sweep(lambda **_: history, **{theta: [rare, sigma]}),
    *wrong, check, ac.check_by_hand(weight * 2, {weight.label: 2}), ac.record(ac.exp, 1),
    nn.Adam([weight]), nn.MinMaxScaler(), viz.Trail(model), viz.draw(loss), viz.steps(loss),
    viz.steps(loss).frames, viz.draw_network(model, [1, 2], 1, nn.bce), viz.explain(loss, weight),
]
for thing in things:
    print(thing, repr(thing))
"""


@pytest.mark.parametrize(
    ("encoding", "label"), [("ascii", "w(1)12"), ("cp1252", "w(1)12"), ("utf-8", "w⁽¹⁾₁₂")]
)
def test_everything_prints(encoding, label):
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    command = [sys.executable, "-c", PRINT_EVERYTHING]
    done = subprocess.run(command, env=environment, capture_output=True, encoding=encoding)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[0].endswith(f"label='{label}')")
    assert f"\n{label}  " in done.stdout  # in the table of a report
