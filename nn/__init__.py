"""Neurons, layers, losses and gradient descent, built on `autograd_core`."""

from nn.history import DivergenceWarning, EagerWarning, History
from nn.layers import MLP, Layer, Neuron, Sequential
from nn.losses import bce, cross_entropy, mse
from nn.module import Module
from nn.optimizers import SGD, Adam, Optimizer, RMSprop
from nn.saving import load, save
from nn.training import fit, minimize, predict

__all__ = [
    "MLP",
    "SGD",
    "Adam",
    "DivergenceWarning",
    "EagerWarning",
    "History",
    "Layer",
    "Module",
    "Neuron",
    "Optimizer",
    "RMSprop",
    "Sequential",
    "bce",
    "cross_entropy",
    "fit",
    "load",
    "minimize",
    "mse",
    "predict",
    "save",
]
