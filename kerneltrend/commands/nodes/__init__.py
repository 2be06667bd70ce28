"""`nodes`: finding a cluster's slow nodes."""
