"""`demo`: a small project with a real history, measured and published."""
