"""Files and tables to batches of documents, with a row for everything that could not be read."""
