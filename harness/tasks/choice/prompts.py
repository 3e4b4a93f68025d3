"""How a language model is asked to choose. It needs only the standard library."""

import re

from harness.tasks.chat import Chat, Json, Prompt, question_text, say
from harness.tasks.choice.letters import read_letter

_ARABIC = re.compile("[ء-ي]")
_CHOOSE_ARABIC = "أجب عن السؤال التالي باختيار الإجابة الصحيحة:\n\n{}\n\n{}\n\nأجب بالحرف فقط."
_CHOOSE_ENGLISH = "Choose the correct answer to this question:\n\n{}\n\n{}\n\nReply with the letter alone."
_NO_LETTER = {"choice": None}, "Found no single offered letter in this reply"


def _choose(params: Json, constrain: bool) -> Chat:
    options = params["options"]
    template = _CHOOSE_ARABIC if _ARABIC.search(params["question"]) else _CHOOSE_ENGLISH
    listed = "\n".join(f"{letter}) {text}" for letter, text in options.items())
    messages = [say("user", template.format(question_text(params), listed))]

    def read(text: str) -> Json:
        return {"choice": read_letter(text, options)}

    def read_start(text: str) -> Json | None:
        letter = read_letter(text, options, cut_off=True)
        return {"choice": letter} if letter else None

    if constrain:
        return Chat(
            messages, 64, read, {"choice": {"type": "string", "enum": list(options)}}, empty=_NO_LETTER
        )
    return Chat(messages, 10, read, read_start=read_start, empty=_NO_LETTER)


PROMPTS: dict[str, Prompt] = {"choose": _choose}
