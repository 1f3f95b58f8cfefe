"""The benchmark of commands has a row for every command and every route. Nothing is timed here."""

import typer

from benchmarks.commands.table import all_rows
from grader.cli import build_app
from grader.marking import server as review
from grader.site.web.app import create_app
from grader.site.web.options import SiteOptions
from grader.term.store import TermStore


def routes_of(app):
    rules = app.url_map.iter_rules()
    return {
        f"{verb.lower()}:{rule.endpoint}" for rule in rules for verb in rule.methods - {"HEAD", "OPTIONS"}
    }


def without_host(names):
    """The site serves the very marking pages that `grader review` does, so one row covers both."""
    return {name.replace(":staff.marking.", ":marking.") for name in names}


def test_every_command_and_route_has_a_row_and_every_row_has_one(tmp_path):
    with TermStore(tmp_path, create=True):
        site = create_app(tmp_path, SiteOptions())
    marking = review.create_app(review.ReportRefresher(tmp_path), "token", "Sam", hide_names=False)
    commands = {"help", *typer.main.get_command(build_app()).commands}
    rows = all_rows()
    assert without_host(row.subject for row in rows) == without_host(
        commands | routes_of(site) | routes_of(marking)
    )
    assert len({row.name for row in rows}) == len(rows)
