"""What a custodian keeps: keys, sealed holdouts, agreements and the ledger. Plaintext stays in memory."""
