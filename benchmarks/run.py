"""Time autograd-core beside its peers, and write the tables of docs/speed.md.

python benchmarks/run.py                        everything
python benchmarks/run.py training --scale 1.3   one table, at other sizes; the docs stay as they are
"""

import argparse
import importlib

from timing import publish

TABLES = {  # each one's module, and the names of its headers and rows there
    "eager": ("eager", "HEADERS", "rows"),
    "training": ("training", "HEADERS", "rows"),
    "by-hand": ("training", "BY_HAND_HEADERS", "by_hand_rows"),
    "pendulum": ("pendulum", "HEADERS", "rows"),
    "starting": ("starting", "HEADERS", "rows"),
    "features": ("features", "HEADERS", "rows"),
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("tables", nargs="*", help=f"some of: {', '.join(TABLES)}")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every size")
    parser.add_argument("--rounds", type=int, default=5, help="turns that each contestant gets")
    parser.add_argument("--match", default="", help="only the rows with this in their name")
    options = parser.parse_args()
    for name in options.tables or TABLES:
        module, *parts = TABLES[name]
        headers, rows = (getattr(importlib.import_module(module), part) for part in parts)
        whole = options.scale == 1 and not options.match
        publish("speed.md", name, headers, list(rows(options)), write=whole)


if __name__ == "__main__":
    main()
