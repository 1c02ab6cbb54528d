"""Neurons, layers, losses and gradient descent, built on `autograd_core`."""

from nn.diagnosis import Diagnosis
from nn.history import DivergenceWarning, EagerWarning, History
from nn.layers import MLP, Layer, Neuron, Sequential
from nn.losses import bce, cross_entropy, mse
from nn.module import Module
from nn.optimizers import SGD, Adam, Optimizer, RMSprop
from nn.preprocessing import MinMaxScaler, one_hot
from nn.saving import load, save
from nn.sweeping import Sweep, sweep
from nn.training import fit, minimize, predict

__all__ = [
    "MLP",
    "SGD",
    "Adam",
    "Diagnosis",
    "DivergenceWarning",
    "EagerWarning",
    "History",
    "Layer",
    "MinMaxScaler",
    "Module",
    "Neuron",
    "Optimizer",
    "RMSprop",
    "Sequential",
    "Sweep",
    "bce",
    "cross_entropy",
    "fit",
    "load",
    "minimize",
    "mse",
    "one_hot",
    "predict",
    "save",
    "sweep",
]
