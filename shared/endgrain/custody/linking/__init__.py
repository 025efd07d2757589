"""From findings, claims and people's decisions to logs, with their flags and grades."""
