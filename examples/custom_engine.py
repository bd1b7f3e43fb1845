"""Any function from messages to text can be the model. Its replies are validated, and it is told its mistakes."""

import leadrope

with leadrope.load("smollm2") as local:

    def engine(messages: list[dict[str, str]]) -> str:
        """Call any API here. This one asks a local model, with no grammar."""
        return local.complete([leadrope.Message(turn["role"], turn["content"]) for turn in messages]).value

    run = leadrope.Agent(leadrope.load(engine)).run("Is a lantern a light or a knot?", output=["light", "knot"])
print(run.answer, run.stop_reason)
