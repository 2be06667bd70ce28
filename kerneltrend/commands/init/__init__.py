"""`init`: a project's first config, suite and workflows."""
