"""Timing several contestants fairly, and writing what was measured into the docs."""

import gc
import math
import re
import time
from collections.abc import Callable
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"


def seconds(run: Callable[[], object], repeats: int = 1, cycles: bool = False) -> float:
    """The time of one call. With `cycles`, that includes collecting the garbage that it left."""
    gc.collect()
    start = time.perf_counter()
    for _ in range(repeats):
        run()
    if cycles:
        idle = time.perf_counter()
        gc.collect()
        swept = time.perf_counter()
        gc.collect()  # this one finds nothing: it measures what the one before need not be charged
        return (idle - start + max(0, 2 * swept - idle - time.perf_counter())) / repeats
    return (time.perf_counter() - start) / repeats


def race(timers: dict[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """Each contestant's best time. They take turns, so that a busy moment hits them all alike."""
    best = dict.fromkeys(timers, math.inf)
    for _ in range(rounds):
        for name, timer in timers.items():
            time.sleep(0.2)  # the last contestant's worker threads spin for a while
            best[name] = min(best[name], timer())
    return best


def duration(time_: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if time_ >= size:
            return f"{time_ / size:.3g} {unit}"
    return f"{time_ * 1e6:.3g} µs"


def verdict(ratio: float, target: float) -> list[str]:
    """The last two cells of a row: how many times as fast, and the target."""
    return [
        f"{ratio:.2f}×" if ratio < 10 else f"{ratio:.0f}×",
        f"{target:g}×{missed(ratio < target)}",
    ]


def missed(so: bool) -> str:
    return ", **missed**" if so else ""


def publish(
    page: str | Path, name: str, headers: list[str], rows: list[list[str]], write: bool
) -> None:
    """Print a table, and put it between its two marks in a page: by default, of the docs."""
    lines = [headers, ["---"] * len(headers), *rows]
    table = "\n".join("| " + " | ".join(line) + " |" for line in lines)
    print(table, end="\n\n", flush=True)
    if write:
        text = (DOCS / page).read_text(encoding="utf-8")
        between = re.compile(rf"(?<=<!-- {name} -->\n).*?(?=<!-- /{name} -->)", re.DOTALL)
        (DOCS / page).write_text(between.sub(lambda _: table + "\n", text), encoding="utf-8")
