"""Running a graph in a browser: generated formulas, and the machine that steps through them."""
