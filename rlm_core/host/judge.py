"""Judging many items with a model."""

from rlm_core.lang import Library

JUDGE = Library()
