"""What a process needs in order to run: its settings, its journal, and patience with its servers."""
