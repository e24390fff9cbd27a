"""The classes that the bertopic package has under this import path."""

from gpu_topics.clustering.plugged import BaseDimensionalityReduction

__all__ = ["BaseDimensionalityReduction"]
