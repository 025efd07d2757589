"""Cameras that the ingest service runs: watched folders and buckets, videos and streams."""
