import nn
from autograd_core import Value


def test_a_row_for_each_layer_and_a_total():
    lines = [line.split() for line in str(nn.MLP(2, [4, 4, 1], "tanh").summary()).splitlines()]
    assert lines[2:] == [
        ["1", "2", "4", "tanh", "8", "4", "12"],
        ["2", "4", "4", "tanh", "16", "4", "20"],
        ["3", "4", "1", "linear", "4", "1", "5"],
        ["total", "28", "9", "37"],
    ]


def test_a_neuron_a_layer_and_an_empty_module():
    assert nn.Neuron(3).summary().rows == [("neuron", 3, 1, "relu", 3, 1, 4)]
    assert nn.Layer(3, 2, "softmax").summary().rows == [("1", 3, 2, "softmax", 6, 2, 8)]
    assert str(nn.Module().summary()).splitlines()[-1].split() == ["total", "0", "0", "0"]


def test_a_users_module_counts_shared_parameters_once_and_tells_of_frozen_ones():
    model, cell = nn.Module(), nn.Module()
    cell.w, cell.b = [Value(1), Value(2)], Value(3, requires_grad=False)
    model.first, model.second, model.cells = nn.Layer(2, 1), nn.Layer(2, 1), [cell]
    model.second.neurons[0].w = model.first.neurons[0].w
    summary = model.summary()
    totals = [(row.name, row.total) for row in summary.rows]
    assert totals == [("1: first", 3), ("2: second", 1), ("cells.0", 3)]
    assert summary.total == len(model.parameters()) == 7
    assert "1 of the 7 are frozen" in str(summary)


def test_names_stay_text_in_html():
    assert "&lt;lambda&gt;" in nn.Layer(1, 1, lambda z: z).summary()._repr_html_()
