"""What a run reports as it goes."""

from leadrope.engine.events import Called, Dropped, Event, Finished, Generated, Prompted, Returned, Text, Thought

__all__ = ["Called", "Dropped", "Event", "Finished", "Generated", "Prompted", "Returned", "Text", "Thought"]
