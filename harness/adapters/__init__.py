"""Programs that speak the protocol on a model's behalf. They use the standard library alone, as images do."""
