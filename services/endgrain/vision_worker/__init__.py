"""The `segment` and `embed` tasks."""
