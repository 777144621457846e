"""Catalog, Delta and Iceberg tables: as input, and as a place for assigned documents."""
