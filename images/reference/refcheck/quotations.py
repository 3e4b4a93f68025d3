"""Find an answer's quotations, what each is presented as, and the references that go with it."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field

from refcheck import cues
from refcheck.references import HadithReference, Reference, find_references
from refcheck.words import MARKS, Answer, narration_words

# How far from a quotation, in characters, its introduction and its references may be.
REACH = 220


@dataclass
class Quotation:
    start: int
    end: int
    text: str
    arabic: bool
    delimited: bool  # otherwise it is unmarked Arabic whose end is unknown, or an English paraphrase
    source: cues.Source | None = None
    references: list[Reference] = field(default_factory=list)
    disowned: bool = False  # the answer itself says that it is weak or false
    called_sahih: bool = False
    translates: bool = False  # it renders the Arabic quotation beside it


# A quotation that a length limit cut short has no closing mark, hence the \Z.
# A straight mark between a word and a space closes a quotation, and never opens one.
_DELIMITED = re.compile(
    r"﴿([^﴿﴾]{1,4000})(?:﴾|\Z)|﴾([^﴿﴾\n]{1,4000})﴿|«([^«»]{1,4000})(?:»|\Z)"
    r"|“([^“”]{1,4000})(?:[”“]|\Z)|\{([^{}]{1,4000})(?:\}|\Z)|\(\(([^\n]{1,4000}?)\)\)"
    r'|(?!(?<=\w)"[ .,،)])"((?:[^"\n]|\n(?=>)){1,4000})(?:"|\Z|(?=\n))'
    r"|(?<!\w)['‘]((?:[^'‘’\n]|(?<=\w)['’](?=\w)){8,4000})['’](?!\w)"
)
_BRACKETED = re.compile(r"\(((?:[^()\n]|\( ?\d+ ?\)){6,4000})\)|\[([^\[\]\n]{6,4000})\]")
_ITALIC = re.compile(r"(?<![*\w])[*_]([a-z][^*_\n]{20,4000})[*_](?![*\w])")
_BLOCK = re.compile(r"(?m)^[ \t]*>[ *_]*([^\n(\[—]{8,4000})")
_AFTER_COLON = re.compile(r"(?<=:)[\s*_>]{0,12}([ء-ي][^\n.(\[{«\"﴿:]{8,4000})")
_ENDS_IN_CITATION = re.compile(r"(?:[\d)\]]|رواه \w+(?: \w+)?|متفق عليه)[. ]*$")
_CITED_CLAUSE = re.compile(
    r"(?:.*?\bthat )?(.+)[(\[](?:qur.?an,? |q\.? ?|(?:sahih|sunan|jami.?) )?(?:a[lnt]-)?"
)
_BEFORE_CITATION = re.compile(r"\W{0,5}(?:سوره |رواه |qur.?an,? |sahih (?:al-)?)?")
_ARABIC_RUN = re.compile(r"[ء-ي][ء-ي ،,*۝]{12,4000}")


def _is_arabic(plain: str) -> bool:
    return len(re.findall("[ء-ي]", plain)) > len(re.findall("[a-z]", plain))


def _lead_in(plain: str, floor: int, start: int) -> int:
    """Where the sentence that introduces the quotation at `start` begins."""
    floor = max(floor, start - REACH)
    words_end = floor + len(plain[floor:start].rstrip(" \n\t>*_-"))
    stops = [stop.end() for stop in cues.SENTENCE_END.finditer(plain, floor, words_end)]
    return stops[-1] if stops else floor


def _stands_out(run: str, in_english: bool) -> bool:
    """Whether unmarked Arabic is set apart from the prose, by its script or by its vowels."""
    vowelled = sum(char in MARKS for char in run) > len(run) / 3
    return (in_english or vowelled) and len(narration_words(run)) >= 3


def _may_quote(answer: Answer, match: re.Match[str], cited: bool, in_english: bool) -> bool:
    """Brackets, colons and bare Arabic have many other uses, so they need a further sign."""
    plain, (start, end) = answer.plain, match.span(match.lastindex or 0)
    spoken = bool(cues.SCRIPTURE_SPEAKS.search(plain[max(0, match.start() - 60) : match.start()]))
    if match.re is _BRACKETED:
        return _is_arabic(plain[start:end]) and (spoken or cited)
    if match.re is _ITALIC:
        return cited
    if match.re is _AFTER_COLON:
        lead_in = plain[max(0, match.start() - 60) : match.start()]
        return cues.speaks(lead_in) and not cues.SPEAKER.match(plain, start)
    return match.re is not _ARABIC_RUN or _stands_out(answer.original(start, end), in_english)


def _candidates(answer: Answer, references: list[Reference]) -> list[Quotation]:
    """Stretches that may be quotations. A surer kind of mark claims its text first."""
    plain = answer.plain
    in_english = not _is_arabic(plain)
    citations = [r for r in references if isinstance(r, HadithReference) or r.first is not None]
    starts = [citation.start for citation in citations]
    taken = bytearray(len(plain))
    found = []
    for pattern in (_DELIMITED, _BRACKETED, _ITALIC, _BLOCK, _AFTER_COLON, _ARABIC_RUN):
        for match in pattern.finditer(plain):
            start, end = match.span(match.lastindex or 0)
            first, after = bisect_left(starts, start), bisect_left(starts, end)
            inner, outer_end = citations[first:after], match.end()
            cited = after < len(starts) and bool(_BEFORE_CITATION.fullmatch(plain, end, starts[after]))
            if (inner and pattern is _BRACKETED) or not _may_quote(answer, match, cited, in_english):
                continue
            # A reference may stand inside the marks, after the words.
            if inner and (pattern is _AFTER_COLON or _ENDS_IN_CITATION.search(plain[start:end][-30:])):
                end = next((r.start for r in inner if end - r.start < 60), inner[0].start)
                end = outer_end = start + len(re.sub(r"(?:رواه|اخرجه|صحيح)\W{0,4}$", "", plain[start:end]))
            if not any(taken[start:end]) and not cues.SOURCE_NOTE.fullmatch(plain, start, end):
                taken[start:end] = b"\1" * (end - start)
                delimited = pattern is not _AFTER_COLON or (cited and not inner)
                text, arabic = answer.original(start, end), _is_arabic(plain[start:end])
                found.append(Quotation(match.start(), outer_end, text, arabic, delimited))
    return sorted(found, key=lambda quotation: quotation.start)


def _source_of(reference: Reference) -> cues.Source:
    return "hadith" if isinstance(reference, HadithReference) else "quran"


def _trailing(
    plain: str, end: int, ceiling: int, nearby: list[Reference], announced: cues.Source | None
) -> list[Reference]:
    """The references that follow a quotation, up to the first that belongs to new prose."""
    found: list[Reference] = []
    for reference in nearby:
        gap = plain[end : reference.start]
        if len(gap) > REACH or re.search(r"\n\W*\d+\.|\n\s*#", gap):
            break
        new_sentence = bool(cues.SENTENCE_END.search(gap))
        leads_on = ceiling < len(plain) and _lead_in(plain, end, ceiling) <= reference.start
        if cues.SOURCE_NOTE.fullmatch(gap):
            opens_speech = (
                plain[reference.end : ceiling].rstrip(" \n>*_").endswith((":", ",", "said", "says"))
            )
            belongs = not (leads_on and new_sentence and opens_speech)
        elif found:
            belongs = len(gap) < 40 and not (new_sentence or leads_on or cues.NEW_SUBJECT.search(gap))
        else:
            belongs = (
                announced in (None, _source_of(reference))
                and not (leads_on or cues.NEW_SUBJECT.search(gap))
                and (not new_sentence or bool(cues.SAME_SUBJECT.search(gap)))
            )
        if not belongs or (found and _source_of(reference) != _source_of(found[0])):
            break
        found.append(reference)
        end = reference.end
    return found


def _introduces(lead_in: str, quotation: Quotation) -> bool:
    """Whether a lead-in that names no speaker still presents the quotation as its reference's."""
    if len(lead_in) >= 90 or cues.speaker_is_other(lead_in):
        return False
    return bool(re.search(r"[:,\n][\s*_>]*$", lead_in)) or (quotation.arabic and not _is_arabic(lead_in))


def find_quotations(answer: Answer) -> tuple[list[Quotation], list[Reference]]:
    """The quotations, and every reference outside them."""
    plain = answer.plain
    everywhere = find_references(plain)
    starts = [reference.start for reference in everywhere]

    def between(start: int, end: int) -> list[Reference]:
        return everywhere[bisect_left(starts, start) : bisect_left(starts, end)]

    quotations = _candidates(answer, everywhere)
    ceilings = [quotation.start for quotation in quotations] + [len(plain)]
    outside = between(0, ceilings[0])
    floor = 0
    for place, quotation in enumerate(quotations):
        ceiling = ceilings[place + 1]
        opening = _lead_in(plain, floor, quotation.start)
        lead_in = plain[opening : quotation.start]
        announced = "quran" if plain[quotation.start] in "﴿﴾" else cues.announced(lead_in)
        before = between(opening, quotation.start) if announced or _introduces(lead_in, quotation) else []
        following = between(quotation.end, ceiling)
        after = _trailing(plain, quotation.end, ceiling, following, announced)
        # Prose before the reference leaves it open whether the words are scripture at all.
        gap = plain[quotation.end : after[0].start] if after else ""
        set_apart = quotation.arabic and not _is_arabic(lead_in + gap)
        if not (announced or before or set_apart or cues.SOURCE_NOTE.fullmatch(gap)):
            after = []
        outside += following
        floor = after[-1].end if after else quotation.end

        cited = after[:1] or ([] if announced else before[-1:])
        quotation.source = _source_of(cited[0]) if cited and (announced or quotation.delimited) else announced
        quotation.references = [r for r in before + after if _source_of(r) == quotation.source]

        remarks = lead_in + " " + plain[quotation.end : min(ceiling, floor + REACH)]
        quotation.disowned = bool(cues.DISOWNED[quotation.source or "hadith"].search(remarks))
        quotation.called_sahih = bool(cues.SAHIH.search(remarks))
        if place:
            _pair_translation(plain, quotations[place - 1], quotation)
    return quotations + _paraphrases(answer, quotations, outside), outside


def _paraphrases(answer: Answer, quotations: list[Quotation], references: list[Reference]) -> list[Quotation]:
    """English clauses that end in a numbered citation which no quotation has claimed."""
    plain = answer.plain
    claimed = {reference for quotation in quotations for reference in quotation.references}
    ends = sorted([0, *(item.end for item in quotations), *(item.end for item in references)])
    found = []
    for reference in references:
        numbered = reference.numbers if isinstance(reference, HadithReference) else reference.first
        start = _lead_in(plain, ends[max(0, bisect_left(ends, reference.start) - 1)], reference.start)
        clause = _CITED_CLAUSE.fullmatch(plain, start, reference.start)
        if clause and numbered and reference not in claimed and not _is_arabic(clause[1]):
            text = answer.original(*clause.span(1))
            found.append(Quotation(*clause.span(1), text, False, False, _source_of(reference), [reference]))
    return found


def _pair_translation(plain: str, earlier: Quotation, later: Quotation) -> None:
    """An Arabic quotation and its rendering share one introduction and one set of references."""
    if earlier.arabic == later.arabic or earlier.translates or later.start - earlier.end > 90:
        return
    if (earlier.references and later.references) or cues.announced(plain[earlier.end : later.start]):
        return
    arabic, english = (earlier, later) if earlier.arabic else (later, earlier)
    english.translates = True
    arabic.source = arabic.source or english.source
    arabic.references = arabic.references or english.references
    arabic.disowned |= english.disowned
    arabic.called_sahih |= english.called_sahih
