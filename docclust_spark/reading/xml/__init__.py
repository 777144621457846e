"""XML and SGML with many records a file."""
