"""What both applications start from: the reports' templates, and the headers of every reply."""

from flask import Flask, Response
from jinja2 import ChoiceLoader, PackageLoader

from grader.reports.rendering import equip

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:;"
    " connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": POLICY,
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def new_app(package: str, static_url_path: str | None = None) -> Flask:
    app = Flask(package, static_url_path=static_url_path)
    app.jinja_env.loader = ChoiceLoader([PackageLoader(package), PackageLoader("grader.reports")])
    equip(app.jinja_env)

    @app.after_request
    def add_headers(response: Response) -> Response:
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    return app
