"""A holdout run from admission to signature, and the asking loop that public runs share."""
