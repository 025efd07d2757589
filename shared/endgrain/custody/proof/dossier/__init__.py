"""A signed ZIP file with all the evidence for a log or a delivery."""
