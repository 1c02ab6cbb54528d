"""Pictures of graphs and networks, the chain rule in words, and plots of training."""

from importlib import import_module

_HOMES = {
    "Picture": "picture",
    "draw": "drawing",
    "draw_network": "network",
    "steps": "stepper",
    "explain": "explanation",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES and not name.startswith("plot_"):
        raise AttributeError(name)
    return getattr(import_module(f"visualize.{_HOMES.get(name, 'plots')}"), name)
