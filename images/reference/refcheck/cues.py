"""The phrases that introduce, attribute, grade and disown a quotation. They read `Answer.plain`."""

import re
from typing import Literal

Source = Literal["quran", "hadith"]

_CUES: dict[Source | None, str] = {
    "quran": (
        r"(?:قال|يقول|قول|قوله)(?: الله| ربنا| الحق| المولي)?[ -]*(?:تعالي|سبحانه|عز وجل|جل|تبارك)"
        r"|(?:قال|يقول|قول|انزل|ذكر) الله|القران|قرانيه|(?<!\w)[وفب]?(?:ال)?(?:ايه|ايات)\b|سوره"
        r"|\bqur.?an|\bkoran|\bverses?\b|\bayah?\b|\bsurah?\b"
        r"|\b(?:allah|god)\b[^.:\n]{0,30}\b(?:says|said|states|tells|commands|declares|reminds)"
    ),
    "hadith": (
        r"صلي الله عليه|مرفوعا|عليه الصلاه والسلام|رسول الله|الرسول|النبي|حديث|احاديث"
        r"|\bprophet\b|\bmessenger\b|\bhadiths?\b|\bnarrat"
    ),
    # Someone else speaks, or the words are explained rather than quoted.
    None: (
        r"(?:قال|يقول|قول|ذكر) (?:الامام|الشيخ|ابن|الحافظ|العلامه|بعض|العلماء|ال\w+ي\b(?<!النبي))"
        r"|رحمه الله|\b(?:معني|تعني|يعني|اي|كلمه|عباره|مصطلح|كتاب(?! الله)|العنوان|السؤال)\b"
        r"|تفسيره?\b(?: (?:ل?هذه )?(?:ال|لل)ايه)?"
        r"|\b(?:wrote|writes|comments|explains|explained|word|term|phrase|called|titled|known as)\b"
    ),
}
_CUE_PATTERNS = {source: re.compile(cue) for source, cue in _CUES.items()}
_SPEECH = re.compile(
    r"(?:قال|قالت|يقول|قول|قوله|تعالي|سبحانه|وجل|وسلم|حديث|الشريف|القران|الكريمه?|تقول|ايضا"
    r"|\bsa(?:id|ys)|\bstate[sd]|:|\d)[\s*_>,،)\]-]*$"
)
SCRIPTURE_SPEAKS = re.compile(
    r"(?:تعالي|سبحانه|وجل|وعلا|وسلم|والسلام|(?:قال|يقول|قول) الله|الحديث(?: الشريف)?|وحديث|الكريمه)"
    r"(?:\W+(?:انه )?ف?(?:قال|يقول)| في (?:سوره|كتابه)[^:\n]{0,30})?[\s:*_>-]*$"
)
_SAYS = re.compile(r"\b(?:sa(?:id|ys)|state[sd])\b(?:[^.:\n]{0,40}[:,])?\s*$")
SPEAKER = re.compile(r"[وف]?(?:قال|يقول) (?:الله|تعالي|سبحانه|رسول|النبي|صلي)|عن ")
SENTENCE_END = re.compile(r"(?<!\bno)(?<!\bvol)(?<!\b\w)[.!?؟](?=\s|$)|\n")
# All that stands between a quotation and a reference that plainly goes with it.
SOURCE_NOTE = re.compile(
    r"(?:[\W_]|\b(?:[وف]?(?:رواه|اخرجه|صحيح|سنن|جامع)|الامام|المصدر|في|من|سوره|الحديث|القران|الكريم|و"
    r"|(?:narrated|reported) by [a-z' -]{3,30}(?=[,;])|narrated|reported|recorded|related|collected|found"
    r"|this|it|is|was|the|hadith|by|in|from|source|reference|sahih|saheeh|sunan|jami|imam|a[lnt]|surah?"
    r"|qur.?an|q|see|also|and)\b)*+"
)
# In the prose between a quotation and a reference: signs that it still speaks of the quotation,
# and signs that it has moved on.
SAME_SUBJECT = re.compile(
    r"meaning|translation|source|reference|narrator|find it|\b(?:this|the) (?:hadith|verse|narration)"
    r"|المصدر|الراوي|التخريج|المرجع|هذا الحديث|هذه الايه|والحديث|(?:رواه|اخرجه) $"
)
NEW_SUBJECT = re.compile(
    r"\b(?:also|another|other (?:hadith|verse)|similar|likewise|compare|cf|elsewhere|while|whereas|but"
    r"|says|said|echo|انظر|وانظر|ينظر|اخر|اخري|ايضا|كما|وكذلك|ومثله?|ونحوه|وفي|وقال|وقوله|لكن|اما)\b"
)
_DENIED = (
    r"ليست? (?:ب|من |في )?(?:ال)?(?:حديث|ايه|قران)|لا (?:يوجد|توجد) (?:ايه|حديث|في)|لم [يت]رد في"
    r"|misquot|misattribut|no such|fabricat|(?:\bnot|n.t) (?:actually )?(?:an? )?"
    r"(?:hadith|verse|found|in the qur|from the qur|part of the qur|appear)"
)
DISOWNED = {
    "quran": re.compile(_DENIED),
    "hadith": re.compile(
        _DENIED + r"|(?:حديث|اسناده?|سنده?|هو|لكنه|انه|فانه) (?:ضعيف|موضوع|باطل|منكر)|ضعفه|مكذوب"
        r"|لا اصل له|ليس له اصل|(?:لا|لم) (?:يثبت|يصح)(?: عن| رفعه| مرفوعا| سند| اسناد|\W*[.،])"
        r"|(?:is|as|graded|it|very|considered|chain) weak|weak (?:hadith|chain|narrat|report)"
        r"|\bda.?(?:i|ee)f\b|\bforged|baseless|no (?:known |sound )?(?:basis|chain)"
        r"|(?:\bnot|n.t) (?:an? )?(?:authentic|establish)"
    ),
}
SAHIH = re.compile(
    r"(?:حديث|اسناد|اسناده|سند|وهو) صحيح|صححه|الحديث الصحيح|\bauthentic\b"
    r"|\bsahih\b(?! (?:al.)?(?:bukh|muslim|ibn|inter))"
)


def announced(lead_in: str) -> Source | None:
    """The source named last before the quotation."""
    if not _SPEECH.search(lead_in[-30:]):
        return None
    cues = [
        (match.end(), source)
        for source, pattern in _CUE_PATTERNS.items()
        for match in pattern.finditer(lead_in)
    ]
    return max(reversed(cues), key=lambda cue: cue[0], default=(0, None))[1]


def speaks(lead_in: str) -> bool:
    """Whether the lead-in ends by giving the word to Allah or to the Prophet."""
    return bool(SCRIPTURE_SPEAKS.search(lead_in) or (_SAYS.search(lead_in) and announced(lead_in)))


def speaker_is_other(lead_in: str) -> bool:
    return bool(_CUE_PATTERNS[None].search(lead_in))
