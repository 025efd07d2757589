"""The ingest service, and the duties that it repeats beside the cameras."""
