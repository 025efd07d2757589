"""The hash-chained history, and its audit."""
