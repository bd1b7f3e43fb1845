"""Remembers what each sequence holds, so that no prefix is read twice."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from leadrope.backends.llama.native import LlamaContext
from leadrope.text.prefixes import common_length


@dataclass(eq=False)
class Slot:
    sequence: int
    tokens: list[int] = field(default_factory=list)
    busy: bool = False


class PrefixCache:
    def __init__(self, context: LlamaContext, sequences: int, *, can_take_back: bool) -> None:
        self._context, self._can_take_back = context, can_take_back
        self._slots = [Slot(sequence) for sequence in range(sequences)]  # Least recently used first.

    def acquire(self, tokens: Sequence[int]) -> Slot:
        """A slot that holds as long a prefix of the tokens as any does, short of the last: its logits are needed."""
        lengths = ((self._usable(slot, tokens[:-1]), slot) for slot in reversed(self._slots))
        shared, donor = max(lengths, key=lambda pair: pair[0])
        slot = donor
        # Most of what the donor holds is something else, such as another prompt of the same run: keep that.
        if donor.busy or shared * 2 < len(donor.tokens) or not self._can_take_back:
            slot = self._copy(donor)
        self.cut(slot, shared)
        slot.busy = True
        return slot

    def checkpoint(self, slot: Slot) -> None:
        """Keep a copy of the slot as it is now, for a model that could not come back to this point."""
        if any(not other.busy for other in self._slots) and sum(s.tokens == slot.tokens for s in self._slots) == 1:
            self._touch(self._copy(slot))

    def cut(self, slot: Slot, length: int) -> None:
        """Forget a slot's tokens from here on, or all of them if the model cannot forget a part."""
        if length < len(slot.tokens):
            if self._context.truncate(slot.sequence, length):
                del slot.tokens[length:]
            else:
                self.clear(slot)

    def release(self, slot: Slot) -> None:
        slot.busy = False
        self._touch(slot)

    def evict(self) -> bool:
        """Free the idle slot that was used longest ago, if one holds anything."""
        slot = next((slot for slot in self._slots if slot.tokens and not slot.busy), None)
        if slot is not None:
            self.clear(slot)
        return slot is not None

    def clear(self, slot: Slot) -> None:
        self._context.truncate(slot.sequence, 0)
        slot.tokens = []

    def _usable(self, slot: Slot, tokens: Sequence[int]) -> int:
        shared = common_length(slot.tokens, tokens)
        return shared if self._can_take_back or shared == len(slot.tokens) else 0

    def _copy(self, donor: Slot) -> Slot:
        """Into an empty slot, or else the idle one that was used longest ago."""
        self._touch(donor)
        slot = min((slot for slot in self._slots if not slot.busy), key=lambda slot: bool(slot.tokens))
        if slot is not donor:
            self.clear(slot)
            self._context.copy(donor.sequence, slot.sequence)
            slot.tokens = list(donor.tokens)
        return slot

    def _touch(self, slot: Slot) -> None:
        self._slots.remove(slot)
        self._slots.append(slot)
