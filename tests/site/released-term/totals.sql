-- term/.term/gradebook.sqlite of a made-up class, as version da2cd55 wrote it. Never regenerate it.
PRAGMA application_id = 1886610804;
PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE answers (
    student TEXT NOT NULL REFERENCES students ON DELETE CASCADE, question TEXT NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (student, question)
);
CREATE TABLE attempts (
    id INTEGER PRIMARY KEY,
    handle TEXT NOT NULL,
    label TEXT NOT NULL,
    digest TEXT NOT NULL,
    seen INTEGER NOT NULL,  -- the last run whose download held it
    details TEXT NOT NULL,
    roster_time TEXT,  -- when a roster said that it was handed in
    UNIQUE (handle, label, digest)
);
CREATE TABLE contents (sha256 TEXT PRIMARY KEY, content BLOB NOT NULL);
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY,
    student TEXT NOT NULL,  -- empty for the whole class
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    value TEXT NOT NULL,
    basis TEXT NOT NULL,  -- a digest of what was judged or, for a time, the attempt's id
    reason TEXT NOT NULL,
    author TEXT NOT NULL,
    at TEXT NOT NULL
);
CREATE TABLE exports (
    target TEXT NOT NULL,  -- the platform and its column
    person TEXT NOT NULL,  -- the platform's id
    scores TEXT NOT NULL,
    at TEXT NOT NULL,
    PRIMARY KEY (target, person)
);
INSERT INTO "exports" VALUES('canvas 9','3','["","85"]','2027-01-02T08:35:22+00:00');
CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "facts" VALUES('outline','{"assignment":"term","title":"Term total","max_score":100,"problems":[],"questions":[],"policy":null}');
INSERT INTO "facts" VALUES('course','{"policy":{"format":1,"title":"Term total","slip_days":1,"slip_days_each":null,"drop_lowest":0,"weights":{},"accommodations":{},"same_student":[]},"path":"../course.yaml","assignments":["second","spread"]}');
INSERT INTO "facts" VALUES('strays','{"/srv/ml/course.yaml":{},"/srv/ml/term/term.csv":{},"/srv/ml/term/.term/gradebook.sqlite":{},"/srv/ml/term/second/gradebook.sqlite":{},"/srv/ml/term/spread/gradebook.sqlite":{}}');
CREATE TABLE files (
    path TEXT NOT NULL, state TEXT NOT NULL, student TEXT NOT NULL, reason TEXT NOT NULL
);
CREATE TABLE moves (
    student TEXT NOT NULL REFERENCES students ON DELETE CASCADE, before REAL, after REAL, why TEXT NOT NULL, at TEXT NOT NULL, told INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE plans (fingerprint TEXT PRIMARY KEY, plan BLOB NOT NULL);
CREATE TABLE results (
    student TEXT NOT NULL REFERENCES students ON DELETE CASCADE PRIMARY KEY,
    digest TEXT NOT NULL,  -- of the attempt
    fingerprint TEXT NOT NULL,  -- of the assignment
    result TEXT NOT NULL
);
CREATE TABLE rubric (
    id INTEGER PRIMARY KEY,
    question TEXT NOT NULL,
    text TEXT NOT NULL,
    points REAL NOT NULL,
    revision INTEGER NOT NULL DEFAULT 1,
    deleted INTEGER NOT NULL DEFAULT 0,
    given_text TEXT,  -- as written.yaml last gave it; NULL for a marker's own item
    given_points REAL
);
CREATE TABLE students (
    student TEXT PRIMARY KEY,
    stem TEXT NOT NULL,
    details TEXT NOT NULL,
    attempt INTEGER REFERENCES attempts,  -- the one that counts
    fault TEXT,  -- why the grade is withheld
    kept REAL NOT NULL DEFAULT 0,
    dirty INTEGER NOT NULL DEFAULT 1,  -- how many changes `row` and the student's files are behind
    row TEXT,
    scored TEXT,  -- the last row that was not withheld, with which a regrade is compared
    unsettled INTEGER NOT NULL DEFAULT 0,  -- until a run has made that comparison, the first decision to follow it
    allowance TEXT  -- what the term gives them here, as it last worked that out
);
INSERT INTO "students" VALUES('ada','','{"name":"Ada \u00c5ngstr\u00f6m","keys":["ada","ada@example.edu"],"group":"","submitted":null,"late":null,"due":null,"partner":"","notes":[],"flags":["second is missing, and counts as 0."],"flag_kinds":{"second is missing, and counts as 0.":"counts_zero"}}',NULL,NULL,0.0,0,'{"student":"ada","name":"Ada \u00c5ngstr\u00f6m","stem":"","ids":["ada@example.edu"],"status":"graded","score":42.5,"raw_score":42.5,"penalty":0,"kept":0,"adjustment":0,"overridden":false,"extended_to":null,"late":null,"days_late":0,"submitted":null,"scores":{},"flags":["second is missing, and counts as 0."],"flag_kinds":{"second is missing, and counts as 0.":"counts_zero"},"cause":"","slip_days":0,"mistakes":{}}',NULL,0,NULL);
INSERT INTO "students" VALUES('ben','','{"name":"Ben Bold","keys":["ben","ben@example.edu"],"group":"","submitted":null,"late":null,"due":null,"partner":"","notes":[],"flags":["second is missing, and counts as 0."],"flag_kinds":{"second is missing, and counts as 0.":"counts_zero"}}',NULL,NULL,0.0,0,'{"student":"ben","name":"Ben Bold","stem":"","ids":["ben@example.edu"],"status":"graded","score":27.5,"raw_score":27.5,"penalty":0,"kept":0,"adjustment":0,"overridden":false,"extended_to":null,"late":null,"days_late":0,"submitted":null,"scores":{},"flags":["second is missing, and counts as 0."],"flag_kinds":{"second is missing, and counts as 0.":"counts_zero"},"cause":"","slip_days":0,"mistakes":{}}',NULL,0,NULL);
INSERT INTO "students" VALUES('cy','','{"name":"Cy Diaz","keys":["cy"],"group":"","submitted":null,"late":null,"due":null,"partner":"","notes":[],"flags":["second is awaiting marks."],"flag_kinds":{"second is awaiting marks.":"provisional"}}',NULL,NULL,0.0,0,'{"student":"cy","name":"Cy Diaz","stem":"","ids":[],"status":"awaiting_marks","score":85.0,"raw_score":85.0,"penalty":0,"kept":0,"adjustment":0,"overridden":false,"extended_to":null,"late":null,"days_late":0,"submitted":null,"scores":{},"flags":["second is awaiting marks."],"flag_kinds":{"second is awaiting marks.":"provisional"},"cause":"","slip_days":0,"mistakes":{}}',NULL,0,NULL);
INSERT INTO "students" VALUES('dee','','{"name":"","keys":["dee"],"group":"","submitted":null,"late":null,"due":null,"partner":"","notes":[],"flags":["spread: Not on the roster.","Not in the gradebook of second, so it is taken to be missing."],"flag_kinds":{"spread: Not on the roster.":"not_on_roster","Not in the gradebook of second, so it is taken to be missing.":"not_listed"}}',NULL,NULL,0.0,0,'{"student":"dee","name":"","stem":"","ids":[],"status":"graded","score":35.0,"raw_score":35.0,"penalty":0,"kept":0,"adjustment":0,"overridden":false,"extended_to":null,"late":null,"days_late":0,"submitted":null,"scores":{},"flags":["spread: Not on the roster.","Not in the gradebook of second, so it is taken to be missing."],"flag_kinds":{"spread: Not on the roster.":"not_on_roster","Not in the gradebook of second, so it is taken to be missing.":"not_listed"},"cause":"","slip_days":0,"mistakes":{}}',NULL,0,NULL);
CREATE INDEX decisions_by_student ON decisions (student, kind, subject);
CREATE INDEX moves_by_student ON moves (student);
COMMIT;
