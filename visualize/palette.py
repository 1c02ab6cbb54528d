"""The one palette of every picture and plot.

The hues are Okabe and Ito's, which colour-blind readers can tell apart. Colour never carries a
meaning alone: shape, dash or text says it too, so that a picture also reads in greyscale.
"""

BACKGROUND = "#ffffff"
INK = "#222222"
MUTED = "#666666"  # notes and captions
FAINT = "#b8b8b8"  # grids, and what is inactive

BLUE, BLUE_FILL = "#0072b2", "#e1f0fa"  # parameters; positive weights
VERMILLION, VERMILLION_FILL = "#b84a00", "#fde8da"  # gradients; darkened for text
ORANGE, ORANGE_FILL = "#e69f00", "#fdf2d9"  # the root; what is lit
GREEN, GREEN_FILL = "#007a5a", "#dff5ee"  # right answers; darkened for text
PURPLE, PURPLE_FILL = "#cc79a7", "#f8e6f0"  # negative weights
SKY = "#56b4e9"
GREY_FILL = "#f2f2f2"  # data

SERIES = (BLUE, VERMILLION, GREEN, ORANGE, PURPLE, SKY, INK)  # for several runs or classes
