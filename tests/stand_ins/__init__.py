"""Stand-ins for GitHub, written from its documentation."""
