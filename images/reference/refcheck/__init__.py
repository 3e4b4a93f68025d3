"""Finds the quotations and references in an answer, and checks them against the sources."""
