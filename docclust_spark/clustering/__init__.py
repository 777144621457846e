"""K-means and its relatives over sparse blocks. Nothing here knows of Spark."""
