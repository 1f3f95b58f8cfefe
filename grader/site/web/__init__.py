"""Holds the course site's Flask application, and the server that runs it."""
