"""`bisect`: finding the commit that changed a case."""
