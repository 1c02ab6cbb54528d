"""Pages that work offline in a browser or a notebook."""
