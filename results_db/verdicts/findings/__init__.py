"""Changes grouped by their cause, ranked and put into words."""
