"""One module for each kind of page, with what its template shows."""
