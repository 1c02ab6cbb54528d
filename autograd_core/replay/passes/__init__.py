"""The compiler's passes. Each rewrites a `Graph`, and `program.py` runs them in order."""
