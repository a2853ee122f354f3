"""What an operator runs on the service's host."""
