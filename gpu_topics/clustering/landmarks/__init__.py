"""A few vectors for each finest topic, and the one rule that assigns documents by them."""

from gpu_topics.clustering.landmarks.placing import place_landmarks, remove_floors
from gpu_topics.clustering.landmarks.rule import Assignment, Landmarks, assign

__all__ = ["Assignment", "Landmarks", "assign", "place_landmarks", "remove_floors"]
