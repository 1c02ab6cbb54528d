"""From a graph of Values to a picture of it, one module for each stage.

reading    the graph as a reader thinks of it, with its gradients
outline    the examples of a batch folded into one, and neurons or layers grouped
scene      the boxes and wires that are drawn
wording    what is written in them
notes      what is written below them
layout     where they stand
painting   their DOT
fitting    the most detailed scene that fits on a page
drawing    `draw`, which runs them all
"""
