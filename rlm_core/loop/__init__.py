"""The conversation with a model: what it is told, its turns, and which answers are accepted."""
