"""`compare`: two commits or machines, from the store or measured now."""
