"""Text to term counts: tokens, stop words and stems."""
