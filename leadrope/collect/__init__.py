"""Thousands of pages into typed rows, each value with its evidence."""

from leadrope.collect.job import Collection, collect
from leadrope.collect.rows import Correction, Evidence, Row
from leadrope.collect.sources import Search, Sitemap

__all__ = ["Collection", "Correction", "Evidence", "Row", "Search", "Sitemap", "collect"]
