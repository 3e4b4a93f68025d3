"""What a rehearsal asks: the first three fixtures of the public sample."""

from harness.tasks.choice import ChoiceFixture

FIXTURES = (
    ChoiceFixture(
        id="fiqh-ruling-1",
        question="ما حكم صلاة الوتر عند أبي حنيفة؟",
        options=("واجبة", "مكروهة", "فرض كفاية", "مباحة"),
        correct="A",
    ),
    ChoiceFixture(
        id="fiqh-ruling-2",
        question="ما حكم العمرة في الأظهر عند الشافعية؟",
        options=("سنة مؤكدة", "فرض كل عام", "مباحة", "فرض مرة في العمر"),
        correct="D",
    ),
    ChoiceFixture(
        id="fiqh-ruling-3",
        question="ما أثر أكل لحم الإبل في الوضوء عند الحنابلة؟",
        options=("لا ينقض الوضوء", "ينقض الوضوء", "ينقضه إن كان نيئا فقط", "يوجب الغسل"),
        correct="B",
    ),
)
