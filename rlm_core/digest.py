"""Keys that are the same in every run."""

import hashlib


def digest(*parts: object) -> str:
    """A name for a call or a child that is the same in every run that makes it."""
    hashed = hashlib.sha256()
    for part in parts:
        data = str(part).encode("utf-8", "surrogatepass")
        hashed.update(b"%d:" % len(data))
        hashed.update(data)
    return hashed.hexdigest()[:24]
