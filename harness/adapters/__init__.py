"""Programs that speak the protocol on a model's behalf.

images/llm copies this folder, and imports all but `openai`, so the rest use the standard library alone.
"""
