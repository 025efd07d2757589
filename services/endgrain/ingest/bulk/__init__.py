"""Photos that a person sends with a command: files, folders, zip archives and videos."""
