"""`check_engine`: testing a Value class from outside, whatever its style."""
