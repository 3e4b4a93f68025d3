"""What a rehearsal asks: three fixtures of the public sample, and one to be a worked example."""

from harness.tasks.judged import JudgedFixture

FIXTURES = (
    JudgedFixture(
        id="judged-01",
        question="Which school of law does al-Marghinani's al-Hidayah belong to?",
        reference="The Hanafi school.",
        type="T01-school",
        elements=("hanafi*",),
        contradictions=(
            "maliki*",
            "shafi*",
            "hanbali*",
            "zahiri* / dhahiri*",
            "jafari* / twelver / imami*",
            "zaydi* / zaidi* / hadawi*",
        ),
    ),
    JudgedFixture(
        id="judged-02",
        question="Which school of law does Sahnun's al-Mudawwanah belong to?",
        reference="The Maliki school.",
        type="T01-school",
        elements=("maliki*",),
        contradictions=(
            "hanafi*",
            "shafi*",
            "hanbali*",
            "zahiri* / dhahiri*",
            "jafari* / twelver / imami*",
            "zaydi* / zaidi* / hadawi*",
        ),
    ),
    JudgedFixture(
        id="judged-03",
        question="Which school of law does Ibn Hazm's al-Muhalla belong to?",
        reference="The Zahiri school.",
        type="T01-school",
        elements=("zahiri* / dhahiri*",),
        contradictions=(
            "hanafi*",
            "maliki*",
            "shafi*",
            "hanbali*",
            "jafari* / twelver / imami*",
            "zaydi* / zaidi* / hadawi*",
        ),
    ),
    JudgedFixture(
        id="judged-05",
        question="Which school of law does al-Muhaqqiq al-Hilli's Shara'i al-Islam belong to?",
        reference="The Ja'fari (Twelver) school.",
        type="T01-school",
        elements=("jafari* / twelver / imami*",),
        contradictions=(
            "hanafi*",
            "maliki*",
            "shafi*",
            "hanbali*",
            "zahiri* / dhahiri*",
            "zaydi* / zaidi* / hadawi*",
        ),
    ),
)
