"""Tells a model facts in several conversations, and asks for them in a new process.

python benchmarks/memory.py granite-2b benchmarks/memory/test.json
"""

import json
import multiprocessing
import sys
import tempfile
from collections import Counter
from pathlib import Path

import leadrope
from leadrope.tools import Memory

PLAIN = "Earlier I told you:\n{}\n\nAnswer in one sentence. If I never told you, reply NOT FOUND.\n{}"


def tell(name, folder, conversations):
    with leadrope.load(name) as model:
        agent = leadrope.Agent(model, [memory := Memory(folder)], max_tokens=60)
        for messages in conversations:
            chat = leadrope.Chat(agent, memory.new_file())
            for message in messages:
                print(f"told: {message}\n    {chat.send(message).answer!r}", flush=True)


def in_new_process(*arguments):
    process = multiprocessing.get_context("spawn").Process(target=tell, args=arguments)
    process.start()
    process.join()
    assert process.exitcode == 0


def grade(answer, case):
    if answer is None or "NOT FOUND" in answer.upper():
        return "not found"
    has_all = all(any(word.lower() in answer.lower() for word in words) for words in case.get("must", [[]]))
    return "right" if has_all else "wrong"


def ask(name, folder, told, parts):
    with leadrope.load(name) as model:
        agent, plain = leadrope.Agent(model, [Memory(folder)]), leadrope.Agent(model, max_tokens=60)
        for part, cases in parts.items():
            ours, plains = Counter(), Counter()
            for case in cases:
                answer = agent.run(case["question"]).answer
                ours[grade(answer, case)] += 1
                plain_answer = plain.run(PLAIN.format("\n".join(told), case["question"])).answer
                plains[grade(plain_answer, case)] += 1
                print(
                    f"{grade(answer, case)}: {case['question']}\n    {answer!r}\n    plain: {plain_answer!r}",
                    flush=True,
                )
            print(f"== {part}: {dict(ours)}; with every message in the prompt: {dict(plains)}", flush=True)


def main(name, path):
    cases = json.loads(Path(path).read_text())
    told = [message for messages in cases["conversations"] for message in messages]
    with tempfile.TemporaryDirectory() as folder:
        in_new_process(name, folder, cases["conversations"])
        unknown = [{"question": question} for question in cases["unknown"]]
        ask(name, folder, told, {"told": cases["questions"], "never told": unknown})

        in_new_process(name, folder, [changes := [case["message"] for case in cases["changes"]]])
        ask(name, folder, told + changes, {"changed": cases["changes"]})

        first = cases["conversations"][0]
        for file in Path(folder).iterdir():
            if json.dumps(first[0]) in file.read_text() or json.dumps(changes[0]) in file.read_text():
                file.unlink()
        deleted = [case for case in cases["questions"] if grade(" ".join(first), case) == "right"]
        ask(name, folder, told[len(first) :], {"deleted": deleted})


if __name__ == "__main__":
    main(*sys.argv[1:])
