"""`run`: measuring the work tree, or a range of commits."""
