"""What the site's application starts from: the reports' templates, and the headers of every reply."""

from flask import Flask, Response
from jinja2 import ChoiceLoader, PackageLoader

from grader.reports.headers import SECURITY_HEADERS
from grader.reports.rendering import equip


def new_app(package: str, static_url_path: str | None = None) -> Flask:
    app = Flask(package, static_url_path=static_url_path)
    app.jinja_env.loader = ChoiceLoader([PackageLoader(package), PackageLoader("grader.reports")])
    equip(app.jinja_env)

    @app.after_request
    def add_headers(response: Response) -> Response:
        for name, value in SECURITY_HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    return app
