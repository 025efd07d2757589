"""The questions that users ask about logs, photos and loads."""
