"""Taking photos in, and seeing that each one is finished."""
