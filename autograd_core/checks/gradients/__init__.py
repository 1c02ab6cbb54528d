"""Autodiff against finite differences, and the search for the cause when they disagree."""
