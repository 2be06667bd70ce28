"""`sync`: sharing runs through a git branch or a folder."""
