"""A Canvas on loopback, and a store of files on another port.

Its rules for lateness, grading, posting and comments follow Canvas's source code: submission.rb,
late_policy.rb, abstract_assignment.rb and submissions_api_controller.rb.
"""

import json
import re
import threading
from datetime import datetime, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from math import ceil
from urllib.parse import parse_qs, urlencode, urlsplit

TOKEN = "7~made-up-token-for-tests"
DUE = "2026-02-04T04:59:59Z"  # 23:59 in New York
ON_TIME = "2026-02-03T20:00:00Z"
PAGE, TEACHER, GROUP_SET = 3, 900, 7
DAY = 86400
_ASSIGNMENT = "/api/v1/courses/12/assignments/345"
_NOT_FOUND = 404, {"errors": [{"message": "The specified resource does not exist."}]}, {}
_UNAUTHORIZED = 401, {"errors": [{"message": "user not authorized to perform that action"}]}, {}


class ClosedGradingPeriod(Exception):
    pass


def _now():
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def _seconds_late(submission):
    if submission["late_policy_status"] == "late":
        return submission["seconds_late_override"] or 0
    if not submission["cached_due_date"]:
        return 0
    times = submission["submitted_at"] or _now(), submission["cached_due_date"]
    submitted, due = (datetime.fromisoformat(time[:-1]) for time in times)
    return max(0, int((submitted - due).total_seconds()))


def _is_late(submission):
    if submission["excused"] or submission["custom_grade_status_id"]:
        return False
    if submission["late_policy_status"]:
        return submission["late_policy_status"] == "late"
    return bool(submission["submitted_at"]) and _seconds_late(submission) > 0


class LocalCanvas:
    def __init__(self):
        self.assignment = {"id": 345, "name": "Problem Set 1", "points_possible": 10.0, "due_at": DUE}
        self.users, self.submissions, self.groups, self.files, self.jobs = {}, {}, {}, {}, {}
        self.scheme = {}  # the percentage that each named grade is worth
        self.late_percent = None  # of the points, for each day
        self.closed = set()  # users whose grading period is closed
        self.jobs_run = True
        self.faults = []
        self.requests = []  # each as "METHOD path"
        self.store_headers = []
        self._servers = [ThreadingHTTPServer(("127.0.0.1", 0), _Handler) for _ in range(2)]
        self.site, self.store = (f"http://127.0.0.1:{server.server_port}" for server in self._servers)
        self.links_to, self.address = self.site, f"{self.site}/courses/12/assignments/345"
        self.confirms_by = 303
        for server, answer in zip(self._servers, (self._api, self._store)):
            server.canvas, server.answer = self, answer
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        for server in self._servers:
            server.shutdown()
            server.server_close()

    # What students and teachers do.

    def enrol(self, user, name, login, due=DUE):
        self.users[user] = {"id": user, "name": name, "sortable_name": name, "login_id": login}
        self.submissions[user] = {
            "user_id": user,
            "cached_due_date": due,
            "submission_history": [],
            "submission_comments": [],
            **dict.fromkeys(("attempt", "submitted_at", "entered_score", "grader_id", "posted_at")),
            **dict.fromkeys(("late_policy_status", "seconds_late_override", "custom_grade_status_id")),
            "excused": False,
        }

    def group(self, name, *users):
        self.assignment["group_category_id"] = GROUP_SET
        self.groups[len(self.groups) + 1] = name, users

    def hand_in(self, user, files, at=ON_TIME, body=None):
        """Give every member of the group a new attempt. It clears a lateness that was set by hand."""
        attachments = [self._keep(name, content.encode()) for name, content in files.items()]
        for member in self._group_of(user):
            submission = self.submissions[member]
            attempt = {"attempt": (submission["attempt"] or 0) + 1, "submitted_at": at, "body": body}
            attempt["attachments"] = attachments
            submission["submission_history"].append(attempt)
            submission.update(attempt, late_policy_status=None, seconds_late_override=None)
        return attachments

    def set_days_late(self, user, days):
        self.submissions[user].update(late_policy_status="late", seconds_late_override=days * DAY)

    def grade(self, user, grade):
        """Excuse one student, or give a grade to all of their group but the excused."""
        alone = grade == "EX" or self.assignment.get("grade_group_students_individually")
        for member in [user] if alone else self._group_of(user):
            submission = self.submissions[member]
            if member in self.closed:
                raise ClosedGradingPeriod
            if member != user and submission["excused"]:
                continue
            submission.update(entered_score=self._score_of(grade), excused=grade == "EX", grader_id=TEACHER)
            if not self.assignment.get("post_manually"):
                submission["posted_at"] = _now()

    def post_grades(self):
        for submission in self.submissions.values():
            submission["posted_at"] = _now()

    def comment(self, user, text, author=TEACHER, files=(), to_group=False, at=None):
        for member in self._group_of(user) if to_group else [user]:
            comments = self.submissions[member]["submission_comments"]
            comment = {"id": len(comments) + 1, "author_id": author, "comment": text, "files": files}
            comments.append(comment | {"to_group": to_group, "created_at": at or _now()})

    def fail(self, request, how, times=1, after=0):
        """`how` is a status, "forbid", "drop" before acting, "lose" the reply, "cut" it short, or a function to call."""
        self.faults.append({"request": request, "how": how, "times": times, "after": after})

    # What they see.

    def scores(self):
        shown = map(self._shown, self.submissions.values())
        return {s["user_id"]: "EX" if s["excused"] else s["score"] for s in shown}

    def score_seen_by(self, user):
        return self.scores()[user] if self.submissions[user]["posted_at"] else None

    def pages(self, user, in_speed_grader=False):
        """Return the files of a student's comments. For a group's work, SpeedGrader shows only the group's."""
        comments = self.submissions[user]["submission_comments"]
        as_group = self.groups and not self.assignment.get("grade_group_students_individually")
        if in_speed_grader and as_group:
            comments = [comment for comment in comments if comment["to_group"]]
        return [self.files[file].decode() for comment in comments for file in comment["files"]]

    def writes(self):
        return [request for request in self.requests if not request.startswith("GET")]

    # Canvas's own rules.

    def _group_of(self, user):
        return next((users for _, users in self.groups.values() if user in users), [user])

    def _score_of(self, grade):
        """Read a grade as a percentage, or else as a name in the scheme, or else as points."""
        text, points = str(grade), self.assignment["points_possible"]
        if text == "EX":
            return None
        if text.endswith("%"):
            return points * float(text[:-1]) / 100
        if self.assignment.get("grading_type") in ("letter_grade", "gpa_scale") and text in self.scheme:
            return points * self.scheme[text] / 100
        return float(text)

    def _keep(self, name, content):
        number = 90001 + len(self.files)
        self.files[number] = content
        url = f"{self.site}/files/{number}/download?verifier=signed"
        return {"id": number, "display_name": name, "filename": name, "size": len(content), "url": url}

    def _shown(self, submission, include=()):
        late, seconds = _is_late(submission), _seconds_late(submission)
        score, taken = submission["entered_score"], None
        if late and self.late_percent and score is not None:
            percent = ceil(seconds / DAY) * self.late_percent
            taken = min(score, percent * self.assignment["points_possible"] / 100)
            score -= taken
        hidden = {"submission_history", "submission_comments", "seconds_late_override"} - set(include)
        shown = {key: value for key, value in submission.items() if key not in hidden}
        return shown | {"late": late, "seconds_late": seconds, "score": score, "points_deducted": taken}

    def _job(self, number):
        """A job is queued at the first look, and has run by the second. What it entered before failing stays."""
        job = self.jobs[number]
        if job["workflow_state"] == "queued":
            job["workflow_state"] = "running"
        elif job["workflow_state"] == "running" and self.jobs_run:
            try:
                for user, grade in job["grades"]:
                    self.grade(user, grade)
                job["workflow_state"] = "completed"
            except ClosedGradingPeriod:
                job["workflow_state"] = "failed"
        return 200, job, {}

    # The API.

    def _api(self, method, path, fields, headers, body):
        if headers.get("Authorization") != f"Bearer {TOKEN}":
            return 401, {"errors": [{"message": "Invalid access token."}]}, {"WWW-Authenticate": "Bearer"}
        number = int(([0, *re.findall(r"\d+", path)])[-1])
        route = re.sub(r"\d+", "N", path.replace(_ASSIGNMENT, "A").removeprefix("/api/v1"))
        if method != "GET":
            return self._write(f"{method} {route}", number, fields)
        if (items := self._list(route, number, fields)) is not None:
            return self._page(items, path, fields)
        return self._read(route, number)

    def _list(self, route, number, fields):
        if route == "/courses/N/users":
            return list(self.users.values())
        if route == "/courses/N/groups":
            groups = [{"id": n, "name": g[0], "group_category_id": GROUP_SET} for n, g in self.groups.items()]
            return [{"id": 99, "name": "Study club", "group_category_id": 8}, *groups]
        if route == "/groups/N/users":
            return [self.users[user] for user in self.groups[number][1]]
        if route == "A/submissions":
            return [self._shown(submission, fields["include[]"]) for submission in self.submissions.values()]
        return None

    def _page(self, items, path, fields):
        start = int(fields.get("page", ["bookmark:0"])[0].partition(":")[2])
        following = urlencode(fields | {"page": f"bookmark:{start + PAGE}"}, doseq=True)
        link = {"link": f'<{self.links_to}{path}?{following}>; rel="next"'} if items[start + PAGE :] else {}
        return 200, items[start : start + PAGE], link

    def _read(self, route, number):
        if route == "A":
            return 200, self.assignment, {}
        if route == "/users/self":
            return 200, {"id": TEACHER}, {}
        if route == "/courses/N/late_policy" and self.late_percent:
            policy = {
                "late_submission_deduction_enabled": True,
                "late_submission_deduction": self.late_percent,
            }
            return 200, {"late_policy": policy}, {}
        if route == "/files/N/download":
            return 302, b"", {"Location": f"{self.store}/{number}"}
        if route == "/files/N/create_success":
            return 200, {"id": number}, {}
        if route == "/progress/N":
            return self._job(number)
        return _NOT_FOUND

    def _write(self, route, number, fields):
        if route == "POST A/submissions/update_grades":
            grades = []
            for field, (value,) in fields.items():
                user, action = re.fullmatch(r"grade_data\[(\d+)\]\[(posted_grade|excuse)\]", field).groups()
                grades.append((int(user), "EX" if action == "excuse" else value))
            job = {"id": len(self.jobs) + 1, "workflow_state": "queued", "grades": grades}
            return 200, self.jobs.setdefault(job["id"], job), {}
        if route == "POST A/submissions/N/comments/files":
            return (
                200,
                {"upload_url": f"{self.store}/upload", "upload_params": {"key": fields["name"][0]}},
                {},
            )
        if route == "PUT A/submissions/N":
            return self._update(number, fields)
        return _NOT_FOUND

    def _update(self, user, fields):
        try:
            if "submission[excuse]" in fields:
                self.grade(user, "EX")
            elif "submission[posted_grade]" in fields:
                self.grade(user, fields["submission[posted_grade]"][0])
        except ClosedGradingPeriod:
            return _UNAUTHORIZED
        if "comment[text_comment]" in fields:
            files = list(map(int, fields["comment[file_ids][]"]))
            to_group = fields.get("comment[group_comment]") == ["true"]
            self.comment(user, fields["comment[text_comment]"][0], files=files, to_group=to_group)
        return 200, self._shown(self.submissions[user]), {}

    def _store(self, method, path, fields, headers, body):
        self.store_headers.append(str(headers))
        if method == "GET":
            return 200, self.files[int(path[1:])], {}
        content = re.search(rb'name="file"; filename="feedback.html"\r\n\r\n(.*)\r\n--', body, re.DOTALL)[1]
        confirm = f"{self.site}/api/v1/files/{self._keep('feedback.html', content)['id']}/create_success"
        return self.confirms_by, b"", {"Location": confirm}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        canvas, url = self.server.canvas, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        is_form = "urlencoded" in self.headers.get("Content-Type", "")
        canvas.requests.append(f"{self.command} {url.path}")
        how = self._fault(canvas)
        if how == "drop":
            return
        if how == 403:
            status, content, headers = 403, b"403 Forbidden (Rate Limit Exceeded)", {}
        elif how == "forbid":
            status, content, headers = 403, {"status": "unauthorized"}, {}
        elif isinstance(how, int):
            status, content, headers = how, {}, {}
        else:
            fields = parse_qs(body.decode() if is_form else url.query)
            status, content, headers = self.server.answer(self.command, url.path, fields, self.headers, body)
        if callable(how):
            how()
        elif how != "lose":
            content = content if isinstance(content, bytes) else json.dumps(content).encode()
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(content)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content[: len(content) // 2] if how == "cut" else content)

    do_POST = do_PUT = do_GET

    def _fault(self, canvas):
        for fault in canvas.faults:
            if fault["times"] and re.match(fault["request"], canvas.requests[-1]):
                fault["after"] -= 1
                if fault["after"] < 0:
                    fault["times"] -= 1
                    return fault["how"]
        return None

    def log_message(self, *_):
        pass
