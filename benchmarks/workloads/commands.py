"""The command line. Each time includes starting Python."""

import subprocess
import sys

from workloads.jobs import Workload, job

MAIN = "from visualize.cli.commands import main; main()"


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, check=True).stdout


def command(*arguments):
    return job(python, "-c", MAIN, *arguments)


def drawn(*options):
    def prepare(terms):
        expression = " + ".join(f"tanh({k} * x)" for k in range(terms))
        return command("draw", expression, "x=0.5", *options)

    return prepare


WORKLOADS = [
    Workload("`autograd-core draw`, {} terms", 3, drawn("-o", "graph.svg")),
    Workload("`autograd-core draw --page`, {} terms", 3, drawn("--page", "slide", "-o", "g.pdf")),
    Workload("`autograd-core draw --live`, {} terms", 3, drawn("--live")),
    Workload("`autograd-core draw -o steps.html`, {} terms", 3, drawn("-o", "steps.html")),
]
