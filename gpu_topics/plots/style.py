"""Names and colours of topics, the same in the report and in the figures."""

import numpy as np

from gpu_topics.topics import NAME_WORDS, Topics

OUTLIER_NAME = "No topic"
OUTLIER_COLOR = "#c3c8d0"
# Twelve hues around the wheel, in a middle, a light and a dark tone.
WHEEL = np.array(
    [
        "#e5484d #f0742e #e0a010 #9bb526 #3fae5a #14a896 #14a0cc #3b82f6 #6a63ee #a055e0 #d24cc0 #ec4c8c".split(),
        "#f58a87 #f9a56b #ecc548 #bccf57 #7fcf88 #5ccfbd #68c6e8 #84b1fa #a19cf6 #c595f0 #e690da #f690b6".split(),
        "#b02a37 #bb4f14 #a3740a #6a8114 #217a41 #0b776e #0f6f96 #2257bd #4640b5 #7433ab #9c2d90 #b32662".split(),
    ]
)  # fmt: skip


def readable_name(topics: Topics, topic: int, words: int = NAME_WORDS) -> str:
    """The name that the topic was given, or else its first words."""
    if topic in topics.custom_names:
        return topics.custom_names[topic]
    if topic < 0:
        return OUTLIER_NAME
    shown = [word for word, _ in topics.words[topic] if word][:words]
    return ", ".join(shown) or f"Topic {topic}"


def topic_colors(places: np.ndarray) -> list[str]:
    """Hues follow the places around the map, while topics side by side differ in hue and tone."""
    tones, hues = WHEEL.shape
    x, y = np.nan_to_num(places[:, :2]).T
    count = len(x)
    if not count:
        return []
    ranks = np.argsort(np.argsort(np.arctan2(y - y.mean(), x - x.mean()), kind="stable"))
    hue = 7 + ranks * hues // count
    if count <= hues:
        return WHEEL[0, hue % hues].tolist()
    return WHEEL[ranks % tones, (hue + ranks % 2 * 2) % hues].tolist()
