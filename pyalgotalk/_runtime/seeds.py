"""Generates the seed of a call that was given none."""

import os


def generate_seed() -> int:
    """Returns 53 bits from the operating system, so a float64 in any file format holds the seed."""
    return int.from_bytes(os.urandom(8)) >> 11
