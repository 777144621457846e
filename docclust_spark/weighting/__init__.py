"""Term counts to TF-IDF vectors."""
