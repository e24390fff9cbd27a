"""The classes that the bertopic package has under this import path."""

from gpu_topics.clustering.plugged import BaseCluster

__all__ = ["BaseCluster"]
