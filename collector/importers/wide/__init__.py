"""Tables with a row for each case, and a column for each implementation or figure."""
