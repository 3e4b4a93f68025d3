"""Keys, sealing and opening. Plaintext exists in memory alone."""
