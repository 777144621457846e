"""Splitting, merging and renaming the clusters of a finished result."""
