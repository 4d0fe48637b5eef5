"""Judging many items with a model.

A form (forms.py, fields.py) says what to ask of an item and checks each reply. job.py looks the items up in
the run's trace and the cache, cuts the rest into batches, has cost.py admit them, and asking.py get a valid
reply for each. shares.py does the same for a sample, to estimate the count of each label.
"""
