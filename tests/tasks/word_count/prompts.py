from harness.tasks.chat import Chat, Json, Prompt, say


def _count(params: Json, constrain: bool) -> Chat:
    messages = [say("user", f"How many words are here? Reply with the number alone.\n\n{params['sentence']}")]
    return Chat(messages, 10, lambda text: {"words": int(text)})


PROMPTS: dict[str, Prompt] = {"count": _count}
