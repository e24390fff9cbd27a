"""The report: one HTML file with a map, a table and the details of each topic."""

from gpu_topics.analysis.report.breakdowns import by_class, by_period
from gpu_topics.analysis.report.content import report_content
from gpu_topics.analysis.report.page import write_page

__all__ = ["by_class", "by_period", "report_content", "write_page"]
