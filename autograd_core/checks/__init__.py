"""Checking gradients: autodiff against finite differences, and paper against autodiff."""

from autograd_core.checks.gradients.gradcheck import gradcheck
from autograd_core.checks.homework.by_hand import check_by_hand
from autograd_core.checks.reports import GradientError

__all__ = ["GradientError", "check_by_hand", "gradcheck"]
