import pytest

from gpu_topics.representation.replies import extract_name, find_open_reasoning, remove_reasoning

WHOLE_NAMES = [
    "Programming in C#",
    ".NET",
    "ASP.NET Core",
    "C++",
    "#MeToo",
    "A* search",
    '15" laptops',
    '"Dune" and "Alien"',
    "Rights of parents'",
    "Elections in the U.S.",
    "-1 errors",
    "3.5 mm jacks",
    "Name changes",
    "Star Wars: A New Hope",
    "外卖配送",
]
REPLIES = [
    "{}",
    "**{}**",
    "## {}\n\nBecause the texts say so.",
    "- {}",
    "1. {}",
    "Topic: “{}”.",
    "**Topic name:** {}",
    "**Topic**: `{}`",
    "**Title: {}**",
    "主题：《{}》。",
    "Here is a name for the topic:\n\n{}",
    "```text\n{}\n```",
    "<think>\nMaybe pets.\n</think>\n\n{}",
    "The user wants a name.\nMaybe pets.</think>{}",
    "[THINK]Maybe pets.[/THINK]{}",
    "<thinking>Pets</thinking><answer>{}</answer>",
    "<|channel|>analysis<|message|>Pets?<|end|><|channel|>final<|message|>{}<|return|>",
]


@pytest.mark.parametrize("reply", REPLIES)
def test_the_name_comes_out_whole(reply):
    found = [extract_name(remove_reasoning(reply.format(name))) for name in WHOLE_NAMES]
    assert found == WHOLE_NAMES


@pytest.mark.parametrize(
    "reply",
    ["", "<think>\nThe user wants", "Pets?</think>\n", "[THINK]So", "Topic:", "Here it is:"],
)
def test_a_reply_without_an_answer_gives_no_name(reply):
    assert extract_name(remove_reasoning(reply)) == ""


def test_reasoning_that_the_template_began_is_no_answer():
    assert remove_reasoning(find_open_reasoning("Name it<|Assistant|><think>\n") + "Okay, so") == ""
    assert find_open_reasoning("Name it\n<think>\n\n</think>\n\n") == ""
    assert find_open_reasoning("- a text on the <think> tag\nName it") == ""
