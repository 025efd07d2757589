"""The words, records and small tools that every room of custody uses."""
