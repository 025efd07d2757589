"""Closing a delivery or a month, its signed statement, and the facts that come after it."""
