"""The use cases. Each owns its transaction, its audit entry and its wake-up, and knows nothing of HTTP."""
