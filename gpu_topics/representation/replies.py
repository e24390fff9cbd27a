"""The answer in a language model's reply, without its reasoning and decoration."""

import re

_THOUGHT = r"(?:think|thinking|thought|reasoning)"
REASONING_START = re.compile(
    rf"(?i)[<\[◁]{_THOUGHT}[>\]▷]|<\|begin_of_thought\|>|<\|channel\|>analysis"
)
# Many chat templates open the reasoning themselves, so a reply may hold only its end.
REASONING_END = re.compile(
    rf"(?i)[<\[◁]/{_THOUGHT}[>\]▷]|<\|end_of_thought\|>|<\|channel\|>final<\|message\|>"
)
ANSWER_TAGS = re.compile(r"(?i)</?answer>|<\|(?:begin_of_solution|end_of_solution|return|end)\|>")
LABEL = re.compile(
    r"(?i)^(\**)(?:topic (?:name|label|title)|topic|name|label|title|主题名称|主题|名称|标题)"
    r"(?:\1[:：]|[:：]\1)\s*"
)
LINE_MARKER = re.compile(r"^(?:#+|[-*•>]|\d{1,2}[.)])\s+")
FULL_STOP = re.compile(r"(?<!\.[A-Za-z])(?<!\.)[.。]$")  # not that of "U.S."
WRAPPERS = ("**", "*", "`", '"', "'", "“”", "‘’", "「」", "《》")


def remove_reasoning(reply: str) -> str:
    """What follows the reasoning, which is nothing if the reasoning never ends."""
    answer = REASONING_START.split(REASONING_END.split(reply)[-1])[0]
    # A JSON reply can hold half of a surrogate pair, which no file can store.
    answer = ANSWER_TAGS.sub("", answer).encode(errors="replace").decode()
    return LABEL.sub("", answer.strip())


def find_open_reasoning(prompt: str) -> str:
    """The tag with which a chat template has begun the reply's reasoning, or ""."""
    last_line = prompt.rstrip().rpartition("\n")[2]
    tags = REASONING_START.findall(last_line)
    return tags[-1] if tags and last_line.endswith(tags[-1]) else ""


def extract_name(answer: str) -> str:
    """The first line that neither introduces the name nor opens a code block."""
    for line in answer.splitlines():
        name = _remove_decoration(line)
        if name and not name.startswith("```") and not name.endswith((":", "：")):
            return name
    return ""


def _remove_decoration(line: str) -> str:
    """Marks that are part of a name stay: `C#`, `.NET`, `A* search`, `15" laptops`."""
    before = None
    while line != before:
        before = line
        for pattern in (LINE_MARKER, LABEL, FULL_STOP):
            line = pattern.sub("", line.strip())
        for wrapper in WRAPPERS:
            start, end = (wrapper, wrapper) if len(set(wrapper)) == 1 else tuple(wrapper)
            inner = line[len(start) : -len(end)]
            if inner and line == start + inner + end and end not in inner:
                line = inner
    return line
