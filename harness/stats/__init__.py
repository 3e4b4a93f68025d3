"""The few statistics that scoring needs. Importing scipy takes longer than a run, so only tests do."""
