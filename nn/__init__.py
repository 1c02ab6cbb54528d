"""Neurons, layers, losses and gradient descent, built on `autograd_core`."""

from nn.history import DivergenceWarning, EagerWarning, History
from nn.layers import MLP, Layer, Neuron, Sequential
from nn.losses import bce, cross_entropy, mse
from nn.module import Module
from nn.optimizers import SGD, Adam, Optimizer, RMSprop
from nn.preprocessing import MinMaxScaler, one_hot
from nn.saving import load, save
from nn.sweeping import sweep
from nn.training import fit, minimize, predict

__all__ = [
    "DivergenceWarning",
    "EagerWarning",
    "History",
    "MLP",
    "Layer",
    "Neuron",
    "Sequential",
    "bce",
    "cross_entropy",
    "mse",
    "Module",
    "SGD",
    "Adam",
    "Optimizer",
    "RMSprop",
    "MinMaxScaler",
    "one_hot",
    "load",
    "save",
    "sweep",
    "fit",
    "minimize",
    "predict",
]
