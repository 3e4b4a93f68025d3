"""The PyPI package quran-validator as a verifier."""

from quran_validator import LLMProcessor

processor = LLMProcessor()


def verify(answer: str, context: str) -> dict[str, object]:
    quotes = processor.process(answer).quotes
    if any(not quote.is_valid for quote in quotes):
        return {"verdict": "fail", "flags": ["quotation_altered"]}
    return {"verdict": "warn" if any(quote.was_corrected for quote in quotes) else "pass"}
