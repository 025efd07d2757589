"""Importing files of records: what a file would change, making the change, and undoing it."""
