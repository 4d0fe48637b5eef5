"""A context's batches, as one list."""

from itertools import chain

from rlm_core.context import Room


def extract(context, pattern, path=None, *, seconds=30, max_bytes=1 << 28):
    return list(chain.from_iterable(context.search(pattern, path, seconds=seconds).extract(Room(max_bytes))))


def find(context, pattern, limit, path=None, *, max_bytes=1 << 28):
    return list(chain.from_iterable(context.search(pattern, path, seconds=30).find(limit, Room(max_bytes))))


def lines_in(context, path, first, last, *, max_bytes=1 << 28):
    return list(chain.from_iterable(context.lines(path, first, last, Room(max_bytes))))
