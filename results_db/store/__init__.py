"""The DuckDB file: its schema, migrations, writing, queries and export."""
