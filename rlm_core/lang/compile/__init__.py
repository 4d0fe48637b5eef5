"""From a syntax tree to an intermediate representation, and from that to Python code."""
