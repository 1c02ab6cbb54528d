"""Machine code: loops written with LLVM, and the Numba kernel that calls them."""
