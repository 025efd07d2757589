"""The logs that a scanner on the line asks about."""
