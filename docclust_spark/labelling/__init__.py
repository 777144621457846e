"""Names for clusters: terms, phrases, a hierarchy, and the categories that users give."""
