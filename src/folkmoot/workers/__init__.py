"""Running cases in other processes, through a queue in PostgreSQL."""
