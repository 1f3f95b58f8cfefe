"""Explains why an answer is wrong."""
