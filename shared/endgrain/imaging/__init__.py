"""Reading photo files: their pixels, and when and where they were taken."""
