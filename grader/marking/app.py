"""The marking pages as an application that the course site calls through WSGI."""

from flask import Flask, request

from grader.marking.blueprint import marking_blueprint
from grader.marking.refresher import ReportRefresher
from grader.marking.workspace import Workspace


def mountable_app(refresher: ReportRefresher) -> Flask:
    def open_workspace(key: str) -> Workspace:
        marker, home = request.remote_user or "", request.environ.get("grader.home")
        return Workspace(refresher.folder, marker, lambda: None, signed_in=True, home=home)

    app = Flask(__name__, static_folder=None)
    app.register_blueprint(marking_blueprint(open_workspace), url_prefix="")
    return app
