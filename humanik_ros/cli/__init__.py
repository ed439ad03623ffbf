"""The `humanik` command, one verb a file. Each imports what it needs only when it runs."""
