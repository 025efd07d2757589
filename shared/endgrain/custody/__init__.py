"""Which faces are which log, and the questions that users ask about it."""
