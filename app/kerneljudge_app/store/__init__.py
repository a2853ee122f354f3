"""The service's state: users, problems, submissions, the queue and the ranking, on SQLite or PostgreSQL.

Functions take a session and leave committing to the caller.
"""
