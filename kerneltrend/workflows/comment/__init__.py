"""`comment`: one pull-request comment, kept current."""
