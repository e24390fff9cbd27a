"""A few vectors for each finest topic, and the one rule that assigns documents by them."""

from gpu_topics.clustering.landmarks.placing import place_landmarks
from gpu_topics.clustering.landmarks.rule import Assignment, Landmarks, assign, assign_in_batches

__all__ = ["Assignment", "Landmarks", "assign", "assign_in_batches", "place_landmarks"]
