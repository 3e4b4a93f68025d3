"""The few statistics that scoring needs. scipy takes longer to import than a run takes, so it only checks these."""
