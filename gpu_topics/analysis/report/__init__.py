"""The report: one HTML file with findings, a table, a map and the details of each topic."""

from gpu_topics.analysis.report.columns import read_columns
from gpu_topics.analysis.report.content import build_content
from gpu_topics.analysis.report.levels import hide_text
from gpu_topics.analysis.report.page import write_page

__all__ = ["build_content", "hide_text", "read_columns", "write_page"]
