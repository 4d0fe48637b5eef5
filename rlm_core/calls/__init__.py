"""Model calls for a whole call tree: one budget, one concurrency cap, and no call paid for twice."""
