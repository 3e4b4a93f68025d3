"""The Quran track: verse counts, which surah holds a verse, and which verse has a number."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from random import Random

from harness.generators.arabic import normalise, spelled, words
from harness.generators.drafts import Draft, shuffled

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
SHOWN_WORDS = 10
_BASMALA = ["بسم", "الله", "الرحمن", "الرحيم"]

Place = tuple[int, int]


def parse(text: str) -> dict[Place, list[str]]:
    """Each verse's words from Tanzil's `sura|aya|text` lines, or a ValueError."""
    verses: dict[Place, list[str]] = {}
    last = (0, 0)
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip() or line.startswith("#"):
            continue
        found = re.fullmatch(r"(\d{1,3})\|(\d{1,3})\|(.+)", line)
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
        for surah in shuffled(SURAHS, rng):
            counts = [self._lengths[surah]]
            for other in (
                surah % len(SURAHS) + 1,
                (surah - 2) % len(SURAHS) + 1,
                rng.randint(1, len(SURAHS)),
            ):
                count = self._lengths[other]
                step = rng.choice((2, -2)) if count > 8 else 2
                while count in counts:
                    count += step
                counts.append(count)
            right, *wrong = map(str, counts)
            yield Draft(f"كم عدد آيات سورة {SURAHS[surah]}؟", right, wrong, f"Quran {surah}")

    def surah_identification(self, rng: Random) -> Iterator[Draft]:
        texts: dict[int, str] = defaultdict(str)
        for (surah, _), each in self._verses.items():
            texts[surah] += f" {' '.join(each)} |"
        for place in shuffled(self._lookalikes, rng):
            verse = " ".join(self._verses[place])
            nearest = next((other[0] for other in self._lookalikes[place] if other[0] != place[0]), None)
            # Words that stand in two surahs have two right answers.
            if nearest and sum(f" {verse} " in text for text in texts.values()) == 1:
                others = rng.sample([surah for surah in SURAHS if surah not in (place[0], nearest)], 2)
                wrong = [SURAHS[surah] for surah in (nearest, *others)]
                yield Draft(f"في أي سورة وردت هذه الآية؟\n{verse}", SURAHS[place[0]], wrong, _cite(place))

    def verse_retrieval(self, rng: Random) -> Iterator[Draft]:
        traps = set()
        for place in shuffled(self._lookalikes, rng):
            surah, number = place
            right = self._opening(place)
            like = next((text for text in map(self._opening, self._lookalikes[place]) if text != right), None)
            near = [(surah, n) for n in (number - 2, number + 2) if (surah, n) in self._verses]
            if not like or not near:
                continue
            wrong = [like, self._opening(rng.choice(near)), NO_VERSE]
            # One in four asks past the end, so that "no verse" is right as often as any other option.
            beyond = surah, self._lengths[surah] + rng.randint(1, 20)
            if rng.random() < 0.25 and beyond not in traps:
                traps.add(beyond)
                number, right, wrong[2] = beyond[1], NO_VERSE, right
            shown = rng.choice((str(number), spelled(number)))
            question = f"ما نص الآية رقم {shown} من سورة {SURAHS[surah]}؟"
            yield Draft(question, right, wrong, _cite(place) if right != NO_VERSE else f"Quran {surah}")

    def _opening(self, place: Place) -> str:
        verse = self._verses[place]
        return " ".join(verse[:SHOWN_WORDS]) + " …" * (len(verse) > SHOWN_WORDS)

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
