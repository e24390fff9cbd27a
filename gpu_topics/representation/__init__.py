"""Other ways to describe topics, for `BERTopic(representation_model=...)`."""

from gpu_topics.representation.classifying import ZeroShotClassification
from gpu_topics.representation.endpoint import OpenAI
from gpu_topics.representation.foreign import BaseRepresentation
from gpu_topics.representation.grammar import PartOfSpeech
from gpu_topics.representation.keywords import KeyBERTInspired, MaximalMarginalRelevance
from gpu_topics.representation.local import TextGeneration

__all__ = [
    "BaseRepresentation",
    "KeyBERTInspired",
    "MaximalMarginalRelevance",
    "OpenAI",
    "PartOfSpeech",
    "TextGeneration",
    "ZeroShotClassification",
]
