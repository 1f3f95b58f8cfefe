"""Every route, as each kind of visitor. The routes are read from the applications, so a new one is walked too."""

import re

import pytest

from grader.site.tables import store_assignment
from grader.site.web import staff
from grader.term.store import TermStore

HIDDEN = ["7654", "Large numbers", "Ordinary data", "THE-MODEL-ANSWER", "a-seed-for-the-pages"]
ADAS = ["ADAS-OWN", "ADAS-PLEA", "Ångström", "ada@example.edu"]
QUERY = {"student": "ada", "id": "ada", "file": "1", "question": "why", "image": "0" * 64}
FOR_ANYONE = ("static", "auth.health")


def routes(campus, secret):
    """Each with its method, and with Ada's values wherever it takes one."""
    values = {"number": 1, "kind": "html", "secret": secret, "workspace": "spread", "stem": "ada", "item": 1}
    for rule in campus.app.url_map.iter_rules():
        own = {"name": "spread", "filename": "site.css", "image": "0" * 64}
        if rule.endpoint.startswith("staff.marking."):
            own = {"name": "why", "filename": "mark.js"}
        path = rule.build({key: (values | own)[key] for key in rule.arguments})[1]
        for method in rule.methods & {"GET", "POST"}:
            yield rule.endpoint, method, path


def walk(campus, who):
    secret = campus.links[who].rpartition("/")[2] if who else "0" * 40
    for endpoint, method, path in routes(campus, secret):
        client = campus.visitor(who)
        if method == "GET":
            reply = client.get(path, query_string=QUERY)
        elif endpoint.startswith("staff.marking."):
            reply = client.post(path, json={})
        else:
            reply = campus.post(client, path, assignment="spread", **QUERY)
        with reply:
            assert reply.status_code < 500, path
            assert (
                reply.headers["Referrer-Policy"] == "no-referrer"
                and "Content-Security-Policy" in reply.headers
            )
            yield endpoint, method, path, reply.status_code, reply.get_data().decode(errors="replace")


@pytest.fixture
def graded(campus, monkeypatch):
    monkeypatch.setattr(staff, "run_in_subprocess", lambda function, *arguments: function(*arguments))
    assert campus.hand_in("ada", campus.work.wrong_in_secret + "# ADAS-OWN", "ADAS-OWN.py").status_code == 201
    campus.settle()
    assert campus.grade("ada")["score"] == 6
    return campus


def test_nobody_gets_what_is_not_theirs(graded):
    for is_published in (False, True):
        if is_published:
            graded.publish()
            asked = graded.post(
                graded.visitor("ada"), "/work/spread/feedback", problem="centre", request="ADAS-PLEA"
            )
            assert asked.status_code == 303
        for who in (None, "ada", "ben"):
            seen = list(walk(graded, who))
            assert len(seen) > 35
            for endpoint, _, path, status, text in seen:
                may_ask = endpoint in FOR_ANYONE or (who and not endpoint.startswith("staff."))
                assert may_ask or status in (400, 403), (who, path)
                assert not who or may_ask or status == 403, (who, path)
                secrets = HIDDEN if who != "ada" or not is_published else [HIDDEN[0], *HIDDEN[3:]]
                assert not [word for word in secrets + ADAS * (who != "ada") if word in text], (who, path)
            said = "".join(text for *_, text in seen)
            assert ("ADAS-OWN" in said) == (who == "ada")
            assert ("Large numbers" in said) == (who == "ada" and is_published)

    seen = list(walk(graded, "Sam"))
    for endpoint, method, path, status, _ in seen:
        if endpoint.startswith(("student.", "program.")):
            assert status == 403, path
        elif endpoint == "staff.marking.paper.image":  # Ada has handed in no page.
            assert status == 404
        elif method == "GET":
            assert status < 400, path
    assert all(word in "".join(text for *_, text in seen) for word in ADAS + HIDDEN[:4])


def test_before_publishing_no_page_depends_on_the_hidden_cases(campus):
    """This work scores 0, so the gradebook gives its slip day back."""
    campus.hand_in("ada", campus.work.worthless)
    campus.check()

    def pages():
        read = (text for _, method, _, _, text in walk(campus, "ada") if method == "GET")
        return [re.sub(r'value="[^"]{60,}"|"to_admit":\d', "", text) for text in read]

    before = pages()
    campus.settle()
    assert (campus.grade("ada")["score"], campus.grade("ada")["lateness"]["slip_days"]) == (0, 0)
    assert pages() == before and any("<b>2 slip days</b> left" in page for page in before)


def test_no_form_is_taken_from_another_site(campus):
    for who in ("ada", "Sam"):
        client = campus.visitor(who)
        for endpoint, method, path in routes(campus, ""):
            if method == "POST" and not endpoint.startswith("program."):
                for body in ({"data": {"csrf_token": "made-up"}}, {"json": {}}):
                    reply = client.post(path, headers={"Sec-Fetch-Site": "cross-site"}, **body)
                    said = client.get(reply.location).text if reply.location else reply.text
                    assert re.search("another site|come from the marking page|This is for", said), path
    assert client.post("/staff/spread/api/mark", data="{}", content_type="text/plain").status_code == 415


def test_an_upload_is_never_a_page(campus):
    campus.hand_in("ada", "# <script>alert(1)</script>\n" + campus.work.right, '../<b>"é.html.py')
    for who, path in [
        ("ada", "/work/spread/attempts/1/file"),
        ("Sam", "/staff/attempts/spread/1?student=ada"),
    ]:
        reply = campus.visitor(who).get(path)
        assert reply.mimetype == "application/octet-stream" and "<script>" in reply.text
        assert reply.headers["Content-Disposition"].startswith("attachment")
    assert "&lt;b&gt;&#34;é.html.py" in campus.visitor("ada").get("/work/spread").text


def test_a_fault_tells_a_student_nothing_and_logs_no_link(campus, capsys):
    (campus.term / "spread" / "gradebook.sqlite").write_text("not a database" * 100)
    for reply in (campus.visitor("ada").get("/work/spread"), campus.hand_in("ada", campus.work.right)):
        assert reply.status_code == 503 and "tell the staff" in reply.text and "sqlite" not in reply.text
    log = capsys.readouterr().err
    assert "gradebook.sqlite" in log and campus.links["ada"][-40:] not in log
    assert "grader restore" in campus.visitor("Sam").get("/staff/").text


def test_a_lost_gradebook_closes_no_other_assignment(campus):
    with TermStore(campus.term) as site:
        store_assignment(site, "lost", "2000-01-01T00:00:00+00:00", b"", b"")
    assert campus.hand_in("ada", campus.work.right).status_code == 201
    home = campus.visitor("ada").get("/").text
    assert "lost cannot be shown" in home and "Attempt 1" in home and "sqlite" not in home


def test_sign_on_is_believed_only_from_the_proxy(campus):
    def name_for(login, address):
        reply = campus.visitor().get(
            "/", headers={"X-Who": login}, environ_overrides={"REMOTE_ADDR": address}, follow_redirects=False
        )
        return reply.location or (reply.status_code == 200 and re.search("<bdi>(.*?)<", reply.text)[1])

    assert not name_for("ada", "127.0.0.1")
    campus.serve(header="X-Who", proxies=["127.0.0.2"])
    assert name_for("ADA@example.edu", "127.0.0.2") == "Ada Ångström"
    assert name_for("kim@example.edu", "::ffff:127.0.0.2") == "/staff/"
    assert not any(
        name_for(*given) for given in [("ada", "127.0.0.1"), ("eve", "127.0.0.2"), ("", "127.0.0.2")]
    )


def test_the_cookie_keeps_to_its_site(campus):
    reply = campus.visitor().get(
        campus.links["ada"], headers={"X-Forwarded-Proto": "https"}, environ_overrides={"SCRIPT_NAME": "/ml"}
    )
    assert {"Secure", "HttpOnly", "SameSite=Lax", "Path=/ml"} < set(reply.headers["Set-Cookie"].split("; "))
    client = campus.visitor("ada")
    campus.post(client, "/out")
    assert client.get("/").status_code == 403


def test_the_similar_page_leaves_the_commands_report_as_it_is(graded):
    report = graded.term / "spread" / "similar.html"
    report.write_text("With an earlier term.")
    with graded.visitor("Sam").get("/staff/spread/similar.html") as reply:
        assert reply.status_code == 200 and "1 submission" in reply.text
    assert report.read_text() == "With an earlier term."
