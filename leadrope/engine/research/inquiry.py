"""Where a question stands on its way to an answer."""

from dataclasses import dataclass, field

from leadrope.messages import Passage


@dataclass
class Inquiry:
    question: str
    """What the answer is to: the task; or that restated to stand alone; or the last of a chain of hops."""
    hops: list[str] | None = None
    """The simple questions that are still to be answered. None until the question has been split."""
    searched: str = ""
    """The hop whose passages have just come."""
    answers: list[str] = field(default_factory=list)
    """Of the hops so far; empty where no later one needed it."""
    citations: list[Passage] = field(default_factory=list)
    """What supports those."""
    has_failed: bool = False

    def request(self, instruction: str, question: str = "") -> str:
        """The end of a prompt, after the passages. All have the same beginning, which is read once."""
        return f"Question: {question or self.question}\n{instruction}"
