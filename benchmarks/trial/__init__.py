"""Everyday questions played on `rlm` and on `rlms`, the paper's library. docs/trial.md gives the method."""
