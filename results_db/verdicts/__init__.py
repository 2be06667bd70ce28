"""The only place that decides whether something changed, and what it means."""
