"""What `explain` is made of: the links of the chain rule, their symbols, and LaTeX."""
