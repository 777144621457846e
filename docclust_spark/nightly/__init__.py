"""Carrying a model forward: from one night's result to the next, and onto new batches."""
