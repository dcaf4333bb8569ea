"""The checksum that stored files use to detect corruption."""

import hashlib


def compute_checksum(*chunks: bytes | memoryview) -> str:
    """Returns the hexadecimal SHA-256 digest of the concatenated `chunks`."""
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()
