"""The `leaf` task."""
