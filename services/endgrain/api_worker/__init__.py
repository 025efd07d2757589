"""The worker that does the API's long calls, such as imports and dossiers."""
