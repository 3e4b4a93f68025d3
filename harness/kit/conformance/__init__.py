"""`check`: whatever could go wrong on a holdout, tried on public questions with the logs in view."""
