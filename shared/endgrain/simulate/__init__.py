"""A seeded simulator of log ends, for the demo, the tests and training."""
