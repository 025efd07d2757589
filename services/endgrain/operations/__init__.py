"""What an operator does to a whole installation: back it up, restore, verify and diagnose it."""
