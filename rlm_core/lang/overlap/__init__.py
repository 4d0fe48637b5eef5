"""Makes a script's independent model calls overlap, with no change to its result.

The real run blocks at each call. Meanwhile a scout goes on from a snapshot of it, only to start calls early.
"""
