"""Everyday questions played on `rlm` and on `rlms`, the paper's library. README.md gives the method."""
