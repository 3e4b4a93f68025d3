"""Charges and results, append-only, in SQLite. The rules are in `trust.history`."""
