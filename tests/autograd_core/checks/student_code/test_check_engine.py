import pickle

import pytest
from planted import engine_named, engine_report, load, mutants, programs, right

from autograd_core import GradientError, Value, check_engine

TUNING = programs("engines", held_out=False)
ALL = TUNING | programs("engines", held_out=True)


def changed(name, old, new):
    source = right(ALL[name])
    assert old in source
    return source.replace(old, new)


@pytest.mark.parametrize("name", ALL)
def test_a_right_engine_passes_and_is_left_as_it_was(name):
    cls = load(right(ALL[name]))["Value"]
    before = dict(vars(cls))
    assert {"__add__", "__mul__"} <= set(check_engine(cls).right)
    assert dict(vars(cls)) == before


@pytest.mark.parametrize("name", TUNING)
def test_each_slip_is_named_once(name):
    for source, method, slip in mutants(TUNING[name]):
        report = engine_report(source)
        assert engine_named(report, method, slip), (method, slip, report)


def test_this_librarys_value_and_a_function_that_makes_one():
    assert check_engine(Value).missing == []
    assert check_engine(lambda x: Value(x, "x")).passed


def test_what_is_lacking_is_listed_and_is_no_fault():
    report = engine_report(right(ALL["links"]))
    assert report.right == ["__add__", "__mul__", "__pow__", "exp"]
    assert {"tanh", "__radd__", "__mul__ with a plain number"} <= set(report.missing)
    stub = changed("links", "out = math.exp(self.data)", "raise NotImplementedError")
    assert "exp" in engine_report(stub).missing


def test_the_text_has_the_smallest_expression_and_the_students_line():
    source = changed("closures", "other.grad += self.data", "other.grad = self.data")
    [fault] = engine_report(source).faults
    first, line = fault.text.splitlines()
    assert first == (
        "`__mul__` assigns with = where it needs +=: for x·x at 3 it gives 3, and the slope is 6."
    )
    assert line.endswith("in __mul__: other.grad = self.data * out.grad")


def test_a_crash_has_the_students_line():
    source = changed("closures", "math.tanh(", "tanh(")
    [fault] = engine_report(source).faults
    number = source.splitlines().index("        t = tanh(self.data)") + 1
    assert "NameError" in fault.text
    assert f"Line {number} of student.py, in tanh: t = tanh(self.data)" in fault.text


def test_separate_slips_are_each_reported():
    source = changed("closures", "(1 - t * t)", "(1 + t * t)")
    source = source.replace("other.grad += out.grad", "other.grad = out.grad")
    source = source.replace("other.data * out.grad", "other.data")
    found = {(fault.method, fault.slip) for fault in engine_report(source).faults}
    assert found == {("tanh", "slope"), ("__add__", "overwrite"), ("__mul__", "upstream")}


def test_a_class_without_backward_or_without_operations():
    [fault] = engine_report(changed("links", "def backward", "def backprop")).faults
    assert (fault.method, fault.slip) == ("backward", "crash")

    class Empty:
        def __init__(self, data):
            self.data, self.grad = data, 0

    with pytest.raises(ValueError, match="no operation to test"):
        check_engine(Empty)
    with pytest.raises(TypeError, match="the class itself"):
        check_engine(Value(1))


def test_the_error_can_be_sent_between_processes():
    with pytest.raises(GradientError) as caught:
        check_engine(load(changed("links", "+=", "="))["Value"])
    assert pickle.loads(pickle.dumps(caught.value)).report.faults == caught.value.report.faults


def test_an_engine_in_float32():
    assert engine_report(changed("recursive", "np.float64", "np.float32")).passed
