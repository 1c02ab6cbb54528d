"""What `draw_network` is made of: the wiring of a model, and its painting."""
