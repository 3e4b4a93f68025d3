"""Bundles, Merkle proofs and the rules of verification. No I/O and no Docker."""
