"""What helps a team or an operator to begin: starters, the conformance check, the doctor and the demo."""
