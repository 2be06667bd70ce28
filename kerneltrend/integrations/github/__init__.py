"""GitHub's API, pull requests and issues."""
