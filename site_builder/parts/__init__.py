"""What pages are made of: charts, lists and texts."""
