"""Computes the one hash that keys and checksums use."""

import hashlib


def sha256(content: bytes | str, digits: int = 64) -> str:
    """Return the first `digits` hexadecimal digits of the SHA-256 of the content."""
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()[:digits]
