"""The LaTeX of `explain`, typeset by JupyterLab's own MathJax in an untrusted notebook."""

import unicodedata

import nbformat
import pytest
from pictured import AWKWARD_LABELS, batch_cost, lecture_neuron
from served import browser, jupyterlab, tab  # noqa: F401

import nn
from autograd_core import Value, define_op
from autograd_core.graph import topological_order
from visualize import explain

LABELS = [*AWKWARD_LABELS, "$x$ 50% #1", r"\href{#top}{x}", r"}\end{aligned}", "{{", "größe"]


def explanations():
    x = Value(3.0, "θ")
    for label in LABELS:
        yield explain((x * x).named(label), x)
    loss = lecture_neuron()
    yield explain(loss, topological_order(loss)[1])
    h = (x * 1e-7).named("λ~^|")
    odd = define_op("$_{", lambda v: v, lambda v, out: 1.0)
    yield explain(odd(h) * x + h**-2 + 2 ** abs(x - 5) + x**x + (x >= 1) * x.relu(), x)
    yield explain(nn.cross_entropy([x, Value(1.0, "z")], 0, from_logits=True), x)
    for sizes, examples in (([2, 1], 1), ([2, 1], 9)):
        model = nn.MLP(2, sizes, "tanh", "sigmoid", seed=0)
        yield explain(batch_cost(model, 2, examples), model.parameters()[0])


@pytest.mark.slow
def test_it_is_typeset_and_labels_stay_text(tab, jupyterlab, tmp_path):  # noqa: F811
    outputs = [
        nbformat.v4.new_output("display_data", {"text/latex": found._repr_latex_()})
        for found in explanations()
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("", outputs=outputs)])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "lesson.ipynb")
    address, token = jupyterlab
    tab.set_default_timeout(90_000)
    tab.goto(f"{address}lab/tree/lesson.ipynb?token={token}")
    typeset = tab.locator(".jp-RenderedLatex mjx-container")
    typeset.nth(len(outputs) - 1).wait_for(state="attached")
    assert typeset.count() == len(outputs)
    assert typeset.locator("mjx-merror, a, script, [mathcolor=red]").count() == 0
    for i, label in enumerate(LABELS):
        shown = unicodedata.normalize("NFKC", typeset.nth(i).locator("math").text_content())
        assert label in shown.replace("∖", "\\")
