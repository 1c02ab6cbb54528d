"""Every feature, at a usual size and at ten times that: imports, Python, notebooks, commands.

A usual size is to take at most a second, and neither time nor memory is to grow much faster than
its job.
"""

import contextlib
import subprocess
import sys
import tempfile
import tracemalloc

import matplotlib
from timing import duration, missed, seconds
from workloads import WORKLOADS, Workload

HEADERS = ["Feature, at its usual size", "Time", "At ten times the size", "Growth", "Of memory"]
SLACK = 2.5  # caches and the garbage collector make a larger job dearer for each item

FIRST_CALLS = {  # each in a new process, with its imports
    "`import autograd_core`": "import autograd_core",
    "`import nn`": "import nn",
    "`import visualize`": "import visualize",
    "the first `gradcheck`": "import autograd_core as a; a.gradcheck(a.tanh, 1)",
    "the first replay": "import autograd_core as a; a.record(a.tanh, 1)(2)",
    "the first `draw`": "import autograd_core as a, visualize as v; v.draw(a.Value(1) * 2).svg",
    "the first plot": "import visualize as v; v.plot_activations().figure.savefig('plot.png')",
}


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, check=True).stdout


def first_call(code):
    return float(python("-c", f"from time import time\nt = time()\n{code}\nprint(time() - t)"))


def command(*arguments):
    return lambda: python("-c", "from visualize.cli.commands import main; main()", *arguments)


def drawn(terms):
    expression = " + ".join(f"tanh({k} * x)" for k in range(terms))
    return command("draw", expression, "x=0.5", "-o", "graph.svg")


def best(run, rounds):
    """The least time of a few calls. A slow job gets fewer."""
    times = [seconds(run)]
    while len(times) < rounds and sum(times) < 0.3:
        times.append(seconds(run))
    return min(times)


def peak(run):
    """The most bytes that Python and NumPy hold at once, beyond what they held before."""
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def growth(workload, options):
    size = max(1, round(workload.size * options.scale))
    run = workload.prepare(size)
    run()  # loads what it needs
    usual, held = best(run, options.rounds), peak(run)
    run = workload.prepare(10 * size)
    large = best(run, options.rounds)
    ratios = [large / usual, peak(run) / held]
    return [
        workload.name.format(f"{size:,}"),
        duration(usual) + missed(usual > 1),
        duration(large),
        *(f"{ratio:.1f}×" + missed(ratio > SLACK * 10**workload.power) for ratio in ratios),
    ]


def rows(options):
    matplotlib.use("agg")
    once = {f"{name}, in a new process": code for name, code in FIRST_CALLS.items()}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for workload in [*WORKLOADS, Workload("`autograd-core draw`, {} terms", 3, drawn)]:
            if options.match in workload.name:
                yield growth(workload, options)
        for arguments in (["--help"], ["demo", "-o", "demo"], ["notebooks", "course"]):
            if options.match in (name := f"`autograd-core {arguments[0]}`"):
                yield [name, duration(seconds(command(*arguments))), "", "", ""]
        for name, code in once.items():
            if options.match in name:
                yield [name, duration(min(first_call(code), first_call(code))), "", "", ""]
