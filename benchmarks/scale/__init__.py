"""The service at scale, on PostgreSQL: one module for each question."""
