"""The use cases. They own transactions, the clock and permissions."""
