"""The suras' names, as writers spell them."""

import re

from refcheck.words import SAME_LETTER, latin

# In order; a slash parts the names of one sura.
_ARABIC = """
الفاتحة البقرة آل_عمران النساء المائدة الأنعام الأعراف الأنفال التوبة/براءة يونس هود يوسف
الرعد إبراهيم الحجر النحل الإسراء/بني_إسرائيل الكهف مريم طه الأنبياء الحج المؤمنون النور
الفرقان الشعراء النمل القصص العنكبوت الروم لقمان السجدة الأحزاب سبأ فاطر يس الصافات ص الزمر
غافر فصلت الشورى الزخرف الدخان الجاثية الأحقاف محمد الفتح الحجرات ق الذاريات الطور النجم
القمر الرحمن الواقعة الحديد المجادلة الحشر الممتحنة الصف الجمعة المنافقون التغابن الطلاق
التحريم الملك القلم الحاقة المعارج نوح الجن المزمل المدثر القيامة الإنسان/الدهر المرسلات
النبأ النازعات عبس التكوير الانفطار المطففين الانشقاق البروج الطارق الأعلى الغاشية الفجر
البلد الشمس الليل الضحى الشرح/الانشراح التين العلق القدر البينة الزلزلة العاديات القارعة
التكاثر العصر الهمزة الفيل قريش الماعون الكوثر الكافرون النصر المسد/تبت الإخلاص الفلق الناس
"""
_LATIN = """
fatiha baqara imran/aliimran nisa maida anam araf anfal tawba/baraa yunus hud yusuf rad
ibrahim hijr nahl isra/baniisrail kahf maryam taha anbiya hajj muminun nur furqan shuara
naml qasas ankabut rum luqman sajda ahzab saba fatir yasin saffat sad zumar ghafir fussilat
shura zukhruf dukhan jathiya ahqaf muhammad fath hujurat qaf dhariyat tur najm qamar rahman
waqia hadid mujadila/mujadala hashr mumtahana/mumtahina saff jumua munafiqun taghabun talaq
tahrim mulk qalam haqqa maarij nuh jinn muzzammil muddaththir/muddathir qiyama insan/dahr
mursalat naba naziat abasa takwir infitar mutaffifin inshiqaq buruj tariq ala ghashiya fajr
balad shams layl duha sharh/inshirah tin alaq qadr bayyina zalzala/zilzal adiyat qaria
takathur asr humaza fil quraysh maun kawthar kafirun nasr masad/lahab ikhlas falaq nas
"""
ARABIC_NAMES = {
    name.replace("_", " "): number
    for number, names in enumerate(_ARABIC.translate(SAME_LETTER).split(), 1)
    for name in names.split("/")
}


def _sound(name: str) -> str:
    """Reduce a transliteration to what its rival spellings share."""
    name = re.sub(r"^(?:aa?l|a[nrstdz]h?)[- ](?:[ie][- ])?", "", latin(name))
    name = re.sub("[^a-z]", "", name).translate(str.maketrans("eowy", "iuui"))
    return re.sub(r"(.)\1+", r"\1", name).removesuffix("h")


_BY_SOUND: dict[str, set[int]] = {}
for _number, _names in enumerate(_LATIN.split(), 1):
    for _name in _names.split("/"):
        _BY_SOUND.setdefault(_sound(_name), set()).add(_number)


def suras_named(name: str) -> set[int]:
    """The suras that `name` may mean: none if it is unknown, and rarely more than one."""
    return {ARABIC_NAMES[name]} if name in ARABIC_NAMES else _BY_SOUND.get(_sound(name), set())
