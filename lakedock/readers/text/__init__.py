"""Text: decoding it, finding its dialect, and splitting it into lines and records."""
