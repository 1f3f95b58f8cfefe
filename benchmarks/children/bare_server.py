"""Serves one word with Flask and waitress, on a free port of this machine."""

from flask import Flask
from waitress.server import create_server

app = Flask(__name__)
app.add_url_rule("/", view_func=lambda: "ready")
server = create_server(app, host="127.0.0.1", port=0)
print(f"http://127.0.0.1:{server.effective_port}/", flush=True)
server.run()
