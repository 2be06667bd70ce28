"""What each series' shifts and failures mean."""
