"""The whole system on one machine: its own servers, and a supervisor for them and the services."""
