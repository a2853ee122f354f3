"""The use cases. Each commits its own transaction, writes its audit entry, wakes the workers, and knows no HTTP."""
