"""The Quran track: verse counts, which surah holds a verse, and which verse has a number."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from random import Random

from harness.generators.arabic import normalise, spelled, stem, words
from harness.generators.drafts import OPTIONS, Chooser, Draft, draw, length_band, shuffled

_NAMES = """
    الفاتحة البقرة آل_عمران النساء المائدة الأنعام الأعراف الأنفال التوبة يونس هود يوسف الرعد
    إبراهيم الحجر النحل الإسراء الكهف مريم طه الأنبياء الحج المؤمنون النور الفرقان الشعراء النمل
    القصص العنكبوت الروم لقمان السجدة الأحزاب سبأ فاطر يس الصافات ص الزمر غافر فصلت الشورى الزخرف
    الدخان الجاثية الأحقاف محمد الفتح الحجرات ق الذاريات الطور النجم القمر الرحمن الواقعة الحديد
    المجادلة الحشر الممتحنة الصف الجمعة المنافقون التغابن الطلاق التحريم الملك القلم الحاقة المعارج
    نوح الجن المزمل المدثر القيامة الإنسان المرسلات النبأ النازعات عبس التكوير الانفطار المطففين
    الانشقاق البروج الطارق الأعلى الغاشية الفجر البلد الشمس الليل الضحى الشرح التين العلق القدر
    البينة الزلزلة العاديات القارعة التكاثر العصر الهمزة الفيل قريش الماعون الكوثر الكافرون النصر
    المسد الإخلاص الفلق الناس
"""
SURAHS = {number: name.replace("_", " ") for number, name in enumerate(_NAMES.split(), 1)}
VERSES = 6236
NO_VERSE = "لا توجد آية بهذا الرقم"
SIMILAR = 0.4
FEWEST_WORDS = 4
"""Of a verse whose surah is asked for."""
MOST_WORDS = 25
"""Of a verse that is an option."""
_BASMALA = ["بسم", "الله", "الرحمن", "الرحيم"]
# A spreadsheet saves the same three columns with other separators, and with quotation marks.
_LINE = re.compile(r'[ "]*(\d{1,3})(?:\.0+)?[ "]*[|,;\t][ "]*(\d{1,3})(?:\.0+)?[ "]*[|,;\t](.+)')

Place = tuple[int, int]


def parse(text: str) -> dict[Place, list[str]]:
    """Each verse's words from Tanzil's `sura|aya|text` lines, or a ValueError."""
    verses: dict[Place, list[str]] = {}
    last = (0, 0)
    for number, line in enumerate(text.splitlines(), 1):
        if not re.search(r"\w", line) or line.lstrip(' "').startswith("#"):
            continue
        found = _LINE.fullmatch(line)
        if not found or not (verse := words(normalise(found[3]))):
            raise ValueError(f"line {number} is not `sura|aya|text` in Arabic")
        place = int(found[1]), int(found[2])
        if place not in ((last[0], last[1] + 1), (last[0] + 1, 1)):
            raise ValueError(f"line {number} is out of order, or follows a missing verse")
        # Tanzil prefixes the basmala to each first verse, but it is a verse only in al-Fatihah.
        verses[place] = verse[4:] if place[1] == 1 and verse[:4] == _BASMALA and verse[4:] else verse
        last = place
    if len(verses) != VERSES or last[0] != len(SURAHS):
        # In part of the text, verse counts and "no such verse" would be wrong.
        raise ValueError(f"it holds {len(verses):,} verses, and not the whole {VERSES:,}")
    return verses


class Quran:
    def __init__(self, verses: dict[Place, list[str]]) -> None:
        self._verses = verses
        self._lengths = dict(verses.keys())

    def verse_count(self, rng: Random) -> Iterator[Draft]:
        """Every draft of a group is asked, since there are only 114 questions to ask."""
        left = shuffled(SURAHS, rng)
        while left:
            group: list[int] = []
            # The surahs with the commonest counts go first, or they would be left with only each other.
            first = min(left, key=lambda surah: sum(self._differ(surah, other) for other in left))
            for surah in (first, *shuffled(left, rng), *shuffled(SURAHS, rng)):
                if len(group) < OPTIONS and all(self._differ(surah, other) for other in group):
                    group.append(surah)
            options = [str(self._lengths[surah]) for surah in group]
            for surah, right in zip(group, options, strict=True):
                if surah in left:
                    left.remove(surah)
                    yield Draft(f"كم عدد آيات سورة {SURAHS[surah]}؟", right, options, f"Quran {surah}")

    def _differ(self, surah: int, other: int) -> bool:
        """Schools of counting differ by a few verses, so a near number could be right in one of them."""
        fewer, more = sorted((self._lengths[surah], self._lengths[other]))
        return more - fewer >= max(4, more / 10)

    def surah_identification(self, rng: Random) -> Iterator[Draft]:
        texts: dict[str, str] = defaultdict(str)
        for (surah, _), each in self._verses.items():
            texts[SURAHS[surah]] += f"{' '.join(each)} "

        def draft(place: Place, options: Sequence[str]) -> Draft | None:
            verse, right = " ".join(self._verses[place]), SURAHS[place[0]]
            alike = {SURAHS[surah] for surah, _ in self._lookalikes.get(place, ())}
            # A surah that holds these words, or nearly, is a second right answer.
            if sum(verse in text for text in texts.values()) > 1 or alike & {*options} - {right}:
                return None
            if any(_names(self._verses[place], name) for name in options):
                return None
            return Draft(f"في أي سورة وردت هذه الآية؟\n{verse}", right, options, _cite(place))

        candidates = (
            (length_band(verse), SURAHS[place[0]], place)
            for place, verse in self._verses.items()
            if len(verse) >= FEWEST_WORDS
        )
        return (made for made, _ in draw(candidates, draft, rng))

    def verse_retrieval(self, rng: Random) -> Iterator[Draft]:
        # Whole verses only: one cut short can say the opposite of what it means.
        unused = {place for place, verse in self._verses.items() if len(verse) <= MOST_WORDS}
        groups = [*self._groups_at_an_end(unused, rng), *self._groups_in_a_surah(unused, rng)]
        chooser = Chooser(rng)
        for group in shuffled(groups, rng):
            form = rng.choice((str, spelled))
            options = [" ".join(self._verses.get(place, [NO_VERSE])) for place in group]
            drafts = [
                Draft(
                    f"ما نص الآية رقم {form(number)} من سورة {SURAHS[surah]}؟",
                    right,
                    options,
                    f"Quran {surah}" if right == NO_VERSE else _cite((surah, number)),
                )
                for (surah, number), right in zip(group, options, strict=True)
            ]
            yield chooser.choose(drafts)

    def _groups_at_an_end(self, unused: set[Place], rng: Random) -> Iterator[list[Place]]:
        """One number in four surahs of like length, one of which ends just before it.

        So neither a high number nor a short surah is a sign that there is no such verse.
        """
        by_length = sorted(shuffled(SURAHS, rng), key=self._lengths.__getitem__)
        for surah in shuffled([*SURAHS] * 2, rng):
            number = self._lengths[surah] + rng.randint(1, 3)
            longer = [(other, number) for other in by_length if self._lengths[other] >= number][:8]
            if group := self._take(shuffled(longer, rng), OPTIONS - 1, unused):
                yield [*group, (surah, number)]

    def _groups_in_a_surah(self, unused: set[Place], rng: Random) -> Iterator[list[Place]]:
        for surah, length in self._lengths.items():
            places = shuffled(((surah, number) for number in range(1, length + 1)), rng)
            while group := self._take(places, OPTIONS, unused):
                yield group

    def _take(self, places: Iterable[Place], size: int, unused: set[Place]) -> list[Place]:
        """The first `size` unused verses that nobody would take for each other, or none."""
        group: list[Place] = []
        for place in filter(unused.__contains__, places):
            verse = self._verses[place]
            if not _names(verse, SURAHS[place[0]]) and all(_distinct(verse, self._verses[p]) for p in group):
                group.append(place)
            if len(group) == size:
                unused.difference_update(group)
                return group
        return []

    @cached_property
    def _lookalikes(self) -> dict[Place, list[Place]]:
        """For each verse that has any, those with a Jaccard index above `SIMILAR`, the most alike first."""
        bags = {place: set(verse) for place, verse in self._verses.items()}
        frequency = Counter(word for bag in bags.values() for word in bag)
        holders: dict[str, list[Place]] = defaultdict(list)
        found: dict[Place, list[tuple[float, Place]]] = defaultdict(list)
        for place, bag in bags.items():
            # Two verses this alike must share a word among the rarest of each.
            rarest = sorted(bag, key=lambda word: (frequency[word], word))[
                : len(bag) - int(SIMILAR * len(bag))
            ]
            for other in {other for word in rarest for other in holders[word]}:
                shared = len(bag & bags[other])
                if (index := shared / (len(bag) + len(bags[other]) - shared)) > SIMILAR:
                    found[place].append((-index, other))
                    found[other].append((-index, place))
            for word in rarest:
                holders[word].append(place)
        return {place: [other for _, other in sorted(found[place])] for place in sorted(found)}


def _cite(place: Place) -> str:
    return f"Quran {place[0]}:{place[1]}"


def _names(verse: Sequence[str], surah: str) -> bool:
    """Whether a verse holds the word that a surah is named for."""
    return stem(normalise(surah).split()[-1]) in map(stem, verse)


def _distinct(verse: Sequence[str], other: Sequence[str]) -> bool:
    """Whether each has at least two words, and half of its words, that the other lacks."""
    first, second = set(map(stem, verse)), set(map(stem, other))
    return all(len(a - b) >= max(2, len(a) / 2) for a, b in ((first, second), (second, first)))
