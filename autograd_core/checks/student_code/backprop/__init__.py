"""`check_backprop`: testing gradients that were written with arrays."""
