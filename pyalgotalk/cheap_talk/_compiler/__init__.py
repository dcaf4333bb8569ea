"""Turns a `CompiledAgent`'s functions into machine code. Only `functions` works without numba."""
