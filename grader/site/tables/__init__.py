"""Keeps the course site's part of a term's store: people and their links, assignments, uploads and regrade requests."""

from grader.site.tables.store import Site

__all__ = ["Site"]
