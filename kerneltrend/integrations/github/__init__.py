"""GitHub's API and pull requests."""
