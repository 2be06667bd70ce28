"""A commit made ready to measure: git, its worktree and its build."""
