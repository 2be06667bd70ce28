"""One module or package for each verb. They print nothing, and no command calls the CLI."""
