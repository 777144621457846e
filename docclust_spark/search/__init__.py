"""The inverted index: how it is built, and searching it with no JVM."""
