"""Plumbing that the three packages share. None of it is about autodiff."""
