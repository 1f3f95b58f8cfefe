"""Sends grades back to a platform: decides which may leave, and writes the files to upload."""
