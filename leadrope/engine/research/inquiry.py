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
    found: list[tuple[str, str]] = field(default_factory=list)
    """The hops so far, with their answers."""
    citations: list[Passage] = field(default_factory=list)
    """What supports those."""
    has_failed: bool = False

    def request(self, instruction: str, question: str = "") -> str:
        """The end of a prompt, after the passages. All have the same beginning, which is read once."""
        known = "".join(f"{hop} {answer}\n" for hop, answer in self.found)
        return f"{known}Question: {question or self.question}\n{instruction}"
