"""From points to levels, with the machine taken out."""
