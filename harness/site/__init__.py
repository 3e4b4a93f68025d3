"""The public leaderboard. Every byte of it follows from an audited ledger, so an auditor can make it again."""
