"""Cluster, label and search large text collections on Apache Spark."""
