"""Ranking chunks. searcher.py picks the method for a scope, and derived.py keeps the indexes up to date."""
