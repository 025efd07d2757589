"""Postgres, which holds the truth: the tables, their migrations, and locks."""
