from harness.tasks.word_count import Sentence

FIXTURES = (
    Sentence(id="rehearsal-1", sentence="Good morning.", length=2),
    Sentence(id="rehearsal-2", sentence="The library closes at six.", length=5),
    Sentence(id="rehearsal-3", sentence="ذهب الولد إلى المدرسة", length=4),
)
