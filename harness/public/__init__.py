"""Runs on public sets: their records, gates and comparisons. Only these can use a local command."""
