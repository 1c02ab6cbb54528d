"""Finding the slip in code that a student wrote: a Value class, or backpropagation in NumPy."""
