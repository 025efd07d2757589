"""Running the steps, so that any of them may be repeated or killed."""
