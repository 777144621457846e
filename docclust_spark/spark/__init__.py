"""Everything that touches Spark: partitions, broadcasts, reductions, caching and storage."""
