"""Judging many items with a model: batches, their checking, sampling and the cache."""
