"""How good a clustering is, by itself and against known classes."""
