"""Every feature, at a usual size and at ten times that: imports, Python, notebooks, commands.

A usual size is to take at most a second, and neither time nor memory is to grow much faster than
its job. Memory is read from Linux's /proc.
"""

import compileall
import contextlib
import ctypes
import gc
import multiprocessing
import re
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import matplotlib
from timing import duration, missed, seconds
from workloads import WORKLOADS
from workloads.commands import command, python

HEADERS = ["Feature, at its usual size", "Time", "At ten times the size", "Memory", "At ten times"]
SLACK = 2.5  # caches and the garbage collector make a larger job dearer for each item
NOISE = 4  # MB: a smaller job may fit into pages that the process already has

COMMANDS = ["--help"], ["demo", "-o", "demo"], ["playground"], ["notebooks", "course"]
FIRST_CALLS = {  # each in a new process, with its imports
    "`import autograd_core`": "import autograd_core",
    "`import nn`": "import nn",
    "`import visualize`": "import visualize",
    "the first `gradcheck`": "import autograd_core as a; a.gradcheck(a.tanh, 1)",
    "the first replay": "import autograd_core as a; a.record(a.tanh, 1)(2)",
    "the first `draw`": "import autograd_core as a, visualize as v; v.draw(a.Value(1) * 2).svg",
    "the first plot": "import visualize as v; v.plot_activations().figure.savefig('plot.png')",
}


def first_call(code):
    return float(python("-c", f"from time import time\nt = time()\n{code}\nprint(time() - t)"))


def resident():
    """In MB: the data that this process has in memory, now and at its peak."""
    status = Path("/proc/self/status").read_text()
    now, peak, libraries = (
        int(re.search(rf"{field}:\s*(\d+)", status)[1]) / 1000
        for field in ("VmRSS", "VmHWM", "RssFile")
    )
    return now - libraries, peak - libraries


def measure(run, rounds):
    """The least time of a few calls, and the most memory that the first adds to the process."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # free memory would be used again, unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, times = resident()[0], [seconds(run)]
    memory = max(0, resident()[1] - before)
    while len(times) < rounds and sum(times) < 0.3:
        times.append(seconds(run))
    return min(times), memory


def growth(index, options):
    workload = WORKLOADS[index]
    size, limit = max(1, round(workload.size * options.scale)), SLACK * 10**workload.power
    run = workload.prepare(size)
    run()  # loads what it needs
    time, memory = measure(run, options.rounds)
    run = workload.prepare(10 * size)
    large_time, large_memory = measure(run, options.rounds)
    return [
        workload.name.format(f"{size:,}"),
        duration(time) + missed(time > 1),
        duration(large_time) + missed(large_time > limit * time),
        f"{memory:.0f} MB",
        f"{large_memory:.0f} MB" + missed(large_memory > limit * max(memory, NOISE)),
    ]


def measured(options):
    for package in ("autograd_core", "nn", "visualize"):  # as an install does
        compileall.compile_dir(sys.modules[package].__path__[0], quiet=1)
    for code in FIRST_CALLS.values():  # so that the forks need not load the libraries
        exec(code, {})
    matplotlib.pyplot.close("all")
    gc.freeze()
    for index, workload in enumerate(WORKLOADS):
        if options.match in workload.name:
            # In a process of its own, no job inherits the heap of another.
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as fork:
                yield fork.submit(growth, index, options).result()
    gc.unfreeze()
    for arguments in COMMANDS:
        if options.match in (name := f"`autograd-core {arguments[0]}`"):
            time = seconds(command(*arguments))
            yield [name, duration(time) + missed(time > 1), "", "", ""]
    for name, code in FIRST_CALLS.items():
        if options.match in (name := f"{name}, in a new process"):
            yield [name, duration(min(first_call(code), first_call(code))), "", "", ""]


def rows(options):
    matplotlib.use("agg")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for row in measured(options):
            print(*row, sep="  |  ", file=sys.stderr, flush=True)
            yield row
