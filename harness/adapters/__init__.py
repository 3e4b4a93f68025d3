"""Programs that speak the protocol on a model's behalf.

images/llm copies this folder and the tasks' prompts. It imports all but `openai` and `endpoint`, so the rest
use the standard library alone.
"""
