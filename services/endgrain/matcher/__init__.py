"""The `match` task."""
