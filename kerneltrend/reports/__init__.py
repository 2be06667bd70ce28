"""What the commands print: tables, JSON, Markdown and progress."""
