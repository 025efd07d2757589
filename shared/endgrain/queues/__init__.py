"""The steps of a photo, run by Celery and accounted for in Postgres."""
