"""`fit`, `predict`, `minimize` and `sweep`: the loop, its two engines, and the record of a run."""
