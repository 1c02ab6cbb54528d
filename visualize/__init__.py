"""Pictures of graphs and networks, the chain rule in words, and plots of training."""

from visualize.drawing import draw
from visualize.explanation import Explanation, explain
from visualize.network import draw_network
from visualize.picture import Picture
from visualize.plots import (
    Trail,
    plot_activations,
    plot_boundary,
    plot_confusion,
    plot_data,
    plot_descent,
    plot_fit,
    plot_gradient_flow,
    plot_history,
    plot_images,
    plot_landscape,
)
from visualize.stepper import Steps, steps

__all__ = [
    "Explanation",
    "Picture",
    "Steps",
    "Trail",
    "draw",
    "draw_network",
    "explain",
    "plot_activations",
    "plot_boundary",
    "plot_confusion",
    "plot_data",
    "plot_descent",
    "plot_fit",
    "plot_gradient_flow",
    "plot_history",
    "plot_images",
    "plot_landscape",
    "steps",
]
