"""Plots of functions, models and training runs, each in one call.

A plot returns the Matplotlib Axes that it drew on, or a list of them if it has several panels;
either has a `.figure` to save. Matplotlib loads with the first plot. No plot changes `rcParams`,
a parameter or a `.grad`.
"""

from visualize.plots.activations import plot_activations
from visualize.plots.attention import plot_attention
from visualize.plots.boundary import plot_boundary, plot_data
from visualize.plots.descent import plot_descent
from visualize.plots.filters import plot_filters
from visualize.plots.gradient_flow import plot_gradient_flow
from visualize.plots.history import plot_history
from visualize.plots.images import plot_confusion, plot_images
from visualize.plots.landscape import plot_landscape
from visualize.plots.paths import Trail
from visualize.plots.regression import plot_fit
from visualize.plots.saliency import plot_saliency

__all__ = [
    "Trail",
    "plot_activations",
    "plot_attention",
    "plot_boundary",
    "plot_confusion",
    "plot_data",
    "plot_descent",
    "plot_filters",
    "plot_fit",
    "plot_gradient_flow",
    "plot_history",
    "plot_images",
    "plot_landscape",
    "plot_saliency",
]
