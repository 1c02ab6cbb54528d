"""Machine code for a program. Importing this package loads neither Numba nor LLVM."""

from autograd_core.support.imports import import_safely


def why_unavailable() -> str | None:
    """Load the compiler. If this Python cannot run it, give the reason, as a sentence."""
    try:
        import_safely("numba")
    except ImportError as error:
        return f"Numba cannot be imported ({error}). Install it with: pip install numba"
    import numba

    if numba.config.DISABLE_JIT:
        return "NUMBA_DISABLE_JIT is set, which turns the compiler off."
    import_safely("autograd_core.replay.jit.descent")
    return None
