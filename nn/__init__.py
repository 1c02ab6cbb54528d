"""Neurons, layers, losses and gradient descent, built on `autograd_core`."""

from nn.history import History
from nn.layers import MLP, Layer, Neuron, Sequential
from nn.losses import bce, cross_entropy, mse
from nn.module import Module
from nn.optimizers import SGD, Adam, Optimizer, RMSprop

__all__ = [
    "MLP",
    "SGD",
    "Adam",
    "History",
    "Layer",
    "Module",
    "Neuron",
    "Optimizer",
    "RMSprop",
    "Sequential",
    "bce",
    "cross_entropy",
    "mse",
]
