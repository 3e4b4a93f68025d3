"""Seeded `choice` questions from a Quran or hadith text, after IslamicMMLU. No I/O."""
