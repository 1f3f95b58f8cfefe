-- Made by da2cd55, with made-up students. Its plan is left out.
BEGIN TRANSACTION;
CREATE TABLE answers (
    student TEXT NOT NULL REFERENCES students ON DELETE CASCADE, question TEXT NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (student, question)
);
INSERT INTO "answers" VALUES('1','why','a93786983c9fe769fd1500d0238b5c79');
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
INSERT INTO "attempts" VALUES(1,'2','11','8d7404df55a18dfaeb6961d6dc775781',1,'{"platform":"canvas","source":"/course/class","name":"bergbo","keys":[],"submitted":null,"late":true,"sequence":11,"mixed":false,"files":{"ps1.py":"049add442b90d294b19db1a2224ebc9955ff7a2cc81541bcfbeb6944c55b2ef8"},"has_code":true,"refusal":null,"notes":[],"tops":["bergbo_LATE_2_11_ps1.py"],"used":["bergbo_LATE_2_11_ps1.py"],"ignored":{}}',NULL);
INSERT INTO "attempts" VALUES(2,'3','12','8d7404df55a18dfaeb6961d6dc775781',1,'{"platform":"canvas","source":"/course/class","name":"diazcy","keys":[],"submitted":null,"late":true,"sequence":12,"mixed":false,"files":{"ps1.py":"049add442b90d294b19db1a2224ebc9955ff7a2cc81541bcfbeb6944c55b2ef8"},"has_code":true,"refusal":null,"notes":[],"tops":["diazcy_LATE_3_12_ps1.py"],"used":["diazcy_LATE_3_12_ps1.py"],"ignored":{}}',NULL);
INSERT INTO "attempts" VALUES(3,'9','13','8d7404df55a18dfaeb6961d6dc775781',1,'{"platform":"canvas","source":"/course/class","name":"foxed","keys":[],"submitted":null,"late":false,"sequence":13,"mixed":false,"files":{"ps1.py":"049add442b90d294b19db1a2224ebc9955ff7a2cc81541bcfbeb6944c55b2ef8"},"has_code":true,"refusal":null,"notes":[],"tops":["foxed_9_13_ps1.py"],"used":["foxed_9_13_ps1.py"],"ignored":{}}',NULL);
INSERT INTO "attempts" VALUES(4,'8','14','8d7404df55a18dfaeb6961d6dc775781',1,'{"platform":"canvas","source":"/course/class","name":"gilfe","keys":[],"submitted":null,"late":false,"sequence":14,"mixed":false,"files":{"ps1.py":"049add442b90d294b19db1a2224ebc9955ff7a2cc81541bcfbeb6944c55b2ef8"},"has_code":true,"refusal":null,"notes":[],"tops":["gilfe_8_14_ps1.py"],"used":["gilfe_8_14_ps1.py"],"ignored":{}}',NULL);
INSERT INTO "attempts" VALUES(5,'1','10','5821e0f59b61567db29f9da2244da0ac',1,'{"platform":"canvas","source":"/course/class","name":"kingada","keys":[],"submitted":null,"late":true,"sequence":10,"mixed":false,"files":{"ps1.py":"c7e983959994c14b06febb7610cead0b631b1ec815de17b10371a89e01fef2f4"},"has_code":true,"refusal":null,"notes":[],"tops":["kingada_LATE_1_10_ps1.py"],"used":["kingada_LATE_1_10_ps1.py"],"ignored":{}}',NULL);
INSERT INTO "attempts" VALUES(6,'1','20','45ae558a16ffa708da9881bfe1823ec1',2,'{"platform":"canvas","source":"/course/later","name":"kingada","keys":[],"submitted":null,"late":true,"sequence":20,"mixed":false,"files":{"ps1.py":"d119116020c061d0eed8725ef44368ff70d529a9b9c2c59498c762304b6c59a5"},"has_code":true,"refusal":null,"notes":[],"tops":["kingada_LATE_1_20_ps1.py"],"used":["kingada_LATE_1_20_ps1.py"],"ignored":{}}',NULL);
INSERT INTO "attempts" VALUES(7,'2','30','98622b005470203038c2f8aa515e90e9',3,'{"platform":"canvas","source":"/course/last","name":"bergbo","keys":[],"submitted":null,"late":true,"sequence":30,"mixed":false,"files":{"ps1.py":"2f6fd4d570f2da13039e23cd9159b6c969e3f5f1615946471159c5b377821875"},"has_code":true,"refusal":null,"notes":[],"tops":["bergbo_LATE_2_30_ps1.py"],"used":["bergbo_LATE_2_30_ps1.py"],"ignored":{}}',NULL);
INSERT INTO "attempts" VALUES(8,'8','31','98622b005470203038c2f8aa515e90e9',3,'{"platform":"canvas","source":"/course/last","name":"gilfe","keys":[],"submitted":null,"late":false,"sequence":31,"mixed":false,"files":{"ps1.py":"2f6fd4d570f2da13039e23cd9159b6c969e3f5f1615946471159c5b377821875"},"has_code":true,"refusal":null,"notes":[],"tops":["gilfe_8_31_ps1.py"],"used":["gilfe_8_31_ps1.py"],"ignored":{}}',NULL);
CREATE TABLE contents (sha256 TEXT PRIMARY KEY, content BLOB NOT NULL);
INSERT INTO "contents" VALUES('049add442b90d294b19db1a2224ebc9955ff7a2cc81541bcfbeb6944c55b2ef8',X'646566206D65616E2878293A0A2020202072657475726E2073756D287829202F206C656E2878290A0A0A');
INSERT INTO "contents" VALUES('c7e983959994c14b06febb7610cead0b631b1ec815de17b10371a89e01fef2f4',X'646566206D65616E2878293A0A2020202072657475726E2073756D287829202F206C656E2878290A0A0A0A0A776879203D202222224974206D6178696D6973657320746865206C696B656C69686F6F642E2222220A');
INSERT INTO "contents" VALUES('33918db75bf8cbc8521e962b7fac382afc8da516cc6116b05cb2e8a8dabb1956',X'7B2274657874223A224974206D6178696D6973657320746865206C696B656C69686F6F642E222C227069637475726573223A7B7D7D');
INSERT INTO "contents" VALUES('d119116020c061d0eed8725ef44368ff70d529a9b9c2c59498c762304b6c59a5',X'646566206D65616E2878293A0A2020202072657475726E2073756D287829202F206C656E2878290A0A0A0A0A776879203D202222224E6F20696465612E2222220A');
INSERT INTO "contents" VALUES('2f6fd4d570f2da13039e23cd9159b6c969e3f5f1615946471159c5b377821875',X'646566206D65616E2878293A0A2020202072657475726E2073756D287829202F206C656E2878290A0A0A0A2320616761696E0A');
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
INSERT INTO "decisions" VALUES(1,'1','mark','why','{"items":[],"points":2.0,"comment":"","out_of":2.0,"read":"33918db75bf8cbc8521e962b7fac382afc8da516cc6116b05cb2e8a8dabb1956"}','30537f7794d92219ca859bff9fa6db80','','sam','2027-01-02T08:54:22+00:00');
INSERT INTO "decisions" VALUES(2,'1','accept','stale_mark','true','175d07d05f7e561376c47e96e1b15f24','Looked','sam','2027-01-02T08:54:22+00:00');
INSERT INTO "decisions" VALUES(3,'1','accept','unknown_time','true','c8af6c122b387135ad6c40107f336ada','Looked','sam','2027-01-02T08:54:22+00:00');
INSERT INTO "decisions" VALUES(4,'2','accept','unknown_time','true','eec06b0e3236adebc33d2049e86930a8','Looked','sam','2027-01-02T08:54:22+00:00');
INSERT INTO "decisions" VALUES(5,'9','accept','not_on_roster','true','3d90f4a2a971c6a93110b92c8ce898c7','Looked','sam','2027-01-02T08:54:22+00:00');
INSERT INTO "decisions" VALUES(6,'8','accept','not_on_roster','true','4e291c64f0bbcf48360206a503a9b391','Looked','sam','2027-01-02T08:54:22+00:00');
CREATE TABLE exports (
    target TEXT NOT NULL,  -- the platform and its column
    person TEXT NOT NULL,  -- the platform's id
    scores TEXT NOT NULL,
    at TEXT NOT NULL,
    PRIMARY KEY (target, person)
);
CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "facts" VALUES('cases','["mean.example_1","mean.ordinary","variance.example_1","variance.spread","variance.constant"]');
INSERT INTO "facts" VALUES('outline','{"assignment":"ps1","title":"Problem Set 1","max_score":10.0,"problems":[{"name":"mean","title":"The mean of the numbers in x","kind":"code","points":4},{"name":"variance","title":"The maximum-likelihood variance of the numbers in x","kind":"code","points":4},{"name":"why","title":"Why divide by N","kind":"written","points":2.0}],"questions":[{"name":"why","title":"Why divide by N","points":2.0,"question":"Why does the estimate divide by N?","model_answer":"It maximises the likelihood."}],"policy":{"due":"2026-02-03T23:59:00","timezone":"America/New_York","grace_minutes":10.0,"percent_per_day":10.0,"max_percent":50.0}}');
INSERT INTO "facts" VALUES('fingerprint','"02d54c89806cb029"');
INSERT INTO "facts" VALUES('roster','[{"id":"1","name":"Ada King","keys":["1"],"group":"","line":3,"submitted":null,"due":null,"unread_due":"","draft":false,"locked":false},{"id":"2","name":"Bo Berg","keys":["2"],"group":"","line":4,"submitted":null,"due":null,"unread_due":"","draft":false,"locked":false},{"id":"3","name":"Cy Diaz","keys":["3"],"group":"","line":5,"submitted":null,"due":null,"unread_due":"","draft":false,"locked":false}]');
INSERT INTO "facts" VALUES('roster_platform','"canvas"');
INSERT INTO "facts" VALUES('runs','3');
INSERT INTO "facts" VALUES('strays','{"/course/class":{"unmatched":{},"ignored":{}},"/course/later":{"unmatched":{},"ignored":{}},"/course/last":{"unmatched":{},"ignored":{}}}');
INSERT INTO "facts" VALUES('changes','16');
INSERT INTO "facts" VALUES('overview','16');
CREATE TABLE files (
    path TEXT NOT NULL, state TEXT NOT NULL, student TEXT NOT NULL, reason TEXT NOT NULL
);
INSERT INTO "files" VALUES('bergbo_LATE_2_11_ps1.py','superseded','2','another attempt counts');
INSERT INTO "files" VALUES('bergbo_LATE_2_30_ps1.py','graded','2','');
INSERT INTO "files" VALUES('diazcy_LATE_3_12_ps1.py','graded','3','');
INSERT INTO "files" VALUES('foxed_9_13_ps1.py','graded','9','');
INSERT INTO "files" VALUES('gilfe_8_14_ps1.py','superseded','8','another attempt counts');
INSERT INTO "files" VALUES('gilfe_8_31_ps1.py','graded','8','');
INSERT INTO "files" VALUES('kingada_LATE_1_10_ps1.py','superseded','1','another attempt counts');
INSERT INTO "files" VALUES('kingada_LATE_1_20_ps1.py','graded','1','');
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
INSERT INTO "results" VALUES('3','8d7404df55a18dfaeb6961d6dc775781','02d54c89806cb029','{"format":1,"assignment":"ps1","student":"","status":"graded","score":4.0,"max_score":10.0,"notes":[],"problems":[{"name":"mean","title":"The mean of the numbers in x","kind":"code","score":4.0,"max_score":4,"outcome":"passed","mistake":null,"hint":null,"cases":[{"name":"example_1","title":"Example 1.","public":true,"passed":true,"score":0.0,"max_score":0,"step":null,"message":null,"place":null,"disclosed":true,"evidence":null},{"name":"ordinary","title":"Averages some numbers.","public":false,"passed":true,"score":4.0,"max_score":4,"step":null,"message":null,"place":null,"disclosed":false,"evidence":null}],"message":null,"place":null,"notes":[],"pictures":[],"calls":[],"code":[{"file":"ps1.py","cell":null,"line":1,"text":"def mean(x):\n    return sum(x) / len(x)"}],"code_digest":"46ea1f8aa061","key":"6db0324a94825fb3-93df4cf106f2"},{"name":"variance","title":"The maximum-likelihood variance of the numbers in x","kind":"code","score":0,"max_score":4,"outcome":"not_attempted","mistake":null,"hint":null,"cases":[],"message":"It is not written yet.","place":null,"notes":[],"calls":[],"code":[],"code_digest":"e3b0c44298fc","key":"0d90c9f388610fb5-93df4cf106f2"},{"name":"why","title":"Why divide by N","kind":"written","score":0,"max_score":2.0,"outcome":"not_attempted","mistake":null,"hint":null,"cases":[],"answer":null}],"file":"ps1.py","checksum":"049add442b90","plan":"d09348a76673f469","protections":{"files":true,"writing":true,"network":true,"signals":true,"inspection":true,"processes":true,"memory":true}}');
INSERT INTO "results" VALUES('9','8d7404df55a18dfaeb6961d6dc775781','02d54c89806cb029','{"format":1,"assignment":"ps1","student":"","status":"graded","score":4.0,"max_score":10.0,"notes":[],"problems":[{"name":"mean","title":"The mean of the numbers in x","kind":"code","score":4.0,"max_score":4,"outcome":"passed","mistake":null,"hint":null,"cases":[{"name":"example_1","title":"Example 1.","public":true,"passed":true,"score":0.0,"max_score":0,"step":null,"message":null,"place":null,"disclosed":true,"evidence":null},{"name":"ordinary","title":"Averages some numbers.","public":false,"passed":true,"score":4.0,"max_score":4,"step":null,"message":null,"place":null,"disclosed":false,"evidence":null}],"message":null,"place":null,"notes":[],"pictures":[],"calls":[],"code":[{"file":"ps1.py","cell":null,"line":1,"text":"def mean(x):\n    return sum(x) / len(x)"}],"code_digest":"46ea1f8aa061","key":"6db0324a94825fb3-93df4cf106f2"},{"name":"variance","title":"The maximum-likelihood variance of the numbers in x","kind":"code","score":0,"max_score":4,"outcome":"not_attempted","mistake":null,"hint":null,"cases":[],"message":"It is not written yet.","place":null,"notes":[],"calls":[],"code":[],"code_digest":"e3b0c44298fc","key":"0d90c9f388610fb5-93df4cf106f2"},{"name":"why","title":"Why divide by N","kind":"written","score":0,"max_score":2.0,"outcome":"not_attempted","mistake":null,"hint":null,"cases":[],"answer":null}],"file":"ps1.py","checksum":"049add442b90","plan":"d09348a76673f469","protections":{"files":true,"writing":true,"network":true,"signals":true,"inspection":true,"processes":true,"memory":true}}');
INSERT INTO "results" VALUES('1','45ae558a16ffa708da9881bfe1823ec1','02d54c89806cb029','{"format":1,"assignment":"ps1","student":"","status":"awaiting_marks","score":4.0,"max_score":10.0,"notes":[],"problems":[{"name":"mean","title":"The mean of the numbers in x","kind":"code","score":4.0,"max_score":4,"outcome":"passed","mistake":null,"hint":null,"cases":[{"name":"example_1","title":"Example 1.","public":true,"passed":true,"score":0.0,"max_score":0,"step":null,"message":null,"place":null,"disclosed":true,"evidence":null},{"name":"ordinary","title":"Averages some numbers.","public":false,"passed":true,"score":4.0,"max_score":4,"step":null,"message":null,"place":null,"disclosed":false,"evidence":null}],"message":null,"place":null,"notes":[],"pictures":[],"calls":[],"code":[{"file":"ps1.py","cell":null,"line":1,"text":"def mean(x):\n    return sum(x) / len(x)"}],"code_digest":"46ea1f8aa061","key":"6db0324a94825fb3-25d1a13515cc"},{"name":"variance","title":"The maximum-likelihood variance of the numbers in x","kind":"code","score":0,"max_score":4,"outcome":"not_attempted","mistake":null,"hint":null,"cases":[],"message":"It is not written yet.","place":null,"notes":[],"calls":[],"code":[],"code_digest":"e3b0c44298fc","key":"4622ecfd6bb6f677-25d1a13515cc"},{"name":"why","title":"Why divide by N","kind":"written","score":0,"max_score":2.0,"outcome":"unmarked","mistake":null,"hint":null,"cases":[],"answer":{"text":"No idea.","pictures":{}}}],"file":"ps1.py","checksum":"d119116020c0","plan":"d09348a76673f469","protections":{"files":true,"writing":true,"network":true,"signals":true,"inspection":true,"processes":true,"memory":true}}');
INSERT INTO "results" VALUES('2','98622b005470203038c2f8aa515e90e9','02d54c89806cb029','{"format":1,"assignment":"ps1","student":"","status":"graded","score":4.0,"max_score":10.0,"notes":[],"problems":[{"name":"mean","title":"The mean of the numbers in x","kind":"code","score":4.0,"max_score":4,"outcome":"passed","mistake":null,"hint":null,"cases":[{"name":"example_1","title":"Example 1.","public":true,"passed":true,"score":0.0,"max_score":0,"step":null,"message":null,"place":null,"disclosed":true,"evidence":null},{"name":"ordinary","title":"Averages some numbers.","public":false,"passed":true,"score":4.0,"max_score":4,"step":null,"message":null,"place":null,"disclosed":false,"evidence":null}],"message":null,"place":null,"notes":[],"pictures":[],"calls":[],"code":[{"file":"ps1.py","cell":null,"line":1,"text":"def mean(x):\n    return sum(x) / len(x)"}],"code_digest":"46ea1f8aa061","key":"6db0324a94825fb3-ff517cd59470"},{"name":"variance","title":"The maximum-likelihood variance of the numbers in x","kind":"code","score":0,"max_score":4,"outcome":"not_attempted","mistake":null,"hint":null,"cases":[],"message":"It is not written yet.","place":null,"notes":[],"calls":[],"code":[],"code_digest":"e3b0c44298fc","key":"1368c9d1c9d5fc09-ff517cd59470"},{"name":"why","title":"Why divide by N","kind":"written","score":0,"max_score":2.0,"outcome":"not_attempted","mistake":null,"hint":null,"cases":[],"answer":null}],"file":"ps1.py","checksum":"2f6fd4d570f2","plan":"d09348a76673f469","protections":{"files":true,"writing":true,"network":true,"signals":true,"inspection":true,"processes":true,"memory":true}}');
INSERT INTO "results" VALUES('8','98622b005470203038c2f8aa515e90e9','02d54c89806cb029','{"format":1,"assignment":"ps1","student":"","status":"graded","score":4.0,"max_score":10.0,"notes":[],"problems":[{"name":"mean","title":"The mean of the numbers in x","kind":"code","score":4.0,"max_score":4,"outcome":"passed","mistake":null,"hint":null,"cases":[{"name":"example_1","title":"Example 1.","public":true,"passed":true,"score":0.0,"max_score":0,"step":null,"message":null,"place":null,"disclosed":true,"evidence":null},{"name":"ordinary","title":"Averages some numbers.","public":false,"passed":true,"score":4.0,"max_score":4,"step":null,"message":null,"place":null,"disclosed":false,"evidence":null}],"message":null,"place":null,"notes":[],"pictures":[],"calls":[],"code":[{"file":"ps1.py","cell":null,"line":1,"text":"def mean(x):\n    return sum(x) / len(x)"}],"code_digest":"46ea1f8aa061","key":"6db0324a94825fb3-ff517cd59470"},{"name":"variance","title":"The maximum-likelihood variance of the numbers in x","kind":"code","score":0,"max_score":4,"outcome":"not_attempted","mistake":null,"hint":null,"cases":[],"message":"It is not written yet.","place":null,"notes":[],"calls":[],"code":[],"code_digest":"e3b0c44298fc","key":"1368c9d1c9d5fc09-ff517cd59470"},{"name":"why","title":"Why divide by N","kind":"written","score":0,"max_score":2.0,"outcome":"not_attempted","mistake":null,"hint":null,"cases":[],"answer":null}],"file":"ps1.py","checksum":"2f6fd4d570f2","plan":"d09348a76673f469","protections":{"files":true,"writing":true,"network":true,"signals":true,"inspection":true,"processes":true,"memory":true}}');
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
INSERT INTO "rubric" VALUES(1,'why','Names the likelihood',1.5,1,0,'Names the likelihood',1.5);
INSERT INTO "rubric" VALUES(2,'why','Mentions bias',0.5,1,0,'Mentions bias',0.5);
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
INSERT INTO "students" VALUES('1','1','{"name":"Ada King","keys":["1"],"group":"","submitted":null,"late":true,"due":null,"partner":"","notes":[],"flags":[],"flag_kinds":{}}',6,NULL,0.0,0,'{"student":"1","name":"Ada King","stem":"1","ids":[],"status":"graded","score":5.4,"raw_score":6.0,"penalty":0.6,"kept":0.0,"adjustment":0.0,"overridden":false,"extended_to":null,"late":true,"days_late":1,"submitted":null,"scores":{"mean":4.0,"variance":0,"why":2.0},"flags":[],"flag_kinds":{},"cause":"","slip_days":0,"mistakes":{}}','{"student":"1","name":"Ada King","stem":"1","ids":[],"status":"graded","score":5.4,"raw_score":6.0,"penalty":0.6,"kept":0.0,"adjustment":0.0,"overridden":false,"extended_to":null,"late":true,"days_late":1,"submitted":null,"scores":{"mean":4.0,"variance":0,"why":2.0},"flags":[],"flag_kinds":{},"cause":"","slip_days":0,"mistakes":{}}',0,NULL);
INSERT INTO "students" VALUES('2','2','{"name":"Bo Berg","keys":["2"],"group":"","submitted":null,"late":true,"due":null,"partner":"","notes":[],"flags":[],"flag_kinds":{}}',7,NULL,0.0,0,'{"student":"2","name":"Bo Berg","stem":"2","ids":[],"status":"graded","score":3.6,"raw_score":4.0,"penalty":0.4,"kept":0.0,"adjustment":0.0,"overridden":false,"extended_to":null,"late":true,"days_late":1,"submitted":null,"scores":{"mean":4.0,"variance":0,"why":0},"flags":["Marked late with no time, so charged 1 day. Give the real time with `grader adjust`."],"flag_kinds":{"Marked late with no time, so charged 1 day. Give the real time with `grader adjust`.":"unknown_time"},"cause":"","slip_days":0,"mistakes":{}}','{"student":"2","name":"Bo Berg","stem":"2","ids":[],"status":"graded","score":3.6,"raw_score":4.0,"penalty":0.4,"kept":0.0,"adjustment":0.0,"overridden":false,"extended_to":null,"late":true,"days_late":1,"submitted":null,"scores":{"mean":4.0,"variance":0,"why":0},"flags":["Marked late with no time, so charged 1 day. Give the real time with `grader adjust`."],"flag_kinds":{"Marked late with no time, so charged 1 day. Give the real time with `grader adjust`.":"unknown_time"},"cause":"","slip_days":0,"mistakes":{}}',0,NULL);
INSERT INTO "students" VALUES('3','3','{"name":"Cy Diaz","keys":["3"],"group":"","submitted":null,"late":true,"due":null,"partner":"","notes":[],"flags":[],"flag_kinds":{}}',2,NULL,0.0,0,'{"student":"3","name":"Cy Diaz","stem":"3","ids":[],"status":"graded","score":3.6,"raw_score":4.0,"penalty":0.4,"kept":0.0,"adjustment":0.0,"overridden":false,"extended_to":null,"late":true,"days_late":1,"submitted":null,"scores":{"mean":4.0,"variance":0,"why":0},"flags":["Marked late with no time, so charged 1 day. Give the real time with `grader adjust`."],"flag_kinds":{"Marked late with no time, so charged 1 day. Give the real time with `grader adjust`.":"unknown_time"},"cause":"","slip_days":0,"mistakes":{}}','{"student":"3","name":"Cy Diaz","stem":"3","ids":[],"status":"graded","score":3.6,"raw_score":4.0,"penalty":0.4,"kept":0.0,"adjustment":0.0,"overridden":false,"extended_to":null,"late":true,"days_late":1,"submitted":null,"scores":{"mean":4.0,"variance":0,"why":0},"flags":["Marked late with no time, so charged 1 day. Give the real time with `grader adjust`."],"flag_kinds":{"Marked late with no time, so charged 1 day. Give the real time with `grader adjust`.":"unknown_time"},"cause":"","slip_days":0,"mistakes":{}}',0,NULL);
INSERT INTO "students" VALUES('8','8','{"name":"gilfe","keys":["8"],"group":"","submitted":null,"late":false,"due":null,"partner":"","notes":[],"flags":["Not on the roster."],"flag_kinds":{"Not on the roster.":"not_on_roster"}}',8,NULL,0.0,0,'{"student":"8","name":"gilfe","stem":"8","ids":[],"status":"graded","score":4.0,"raw_score":4.0,"penalty":0.0,"kept":0.0,"adjustment":0.0,"overridden":false,"extended_to":null,"late":false,"days_late":0,"submitted":null,"scores":{"mean":4.0,"variance":0,"why":0},"flags":["Not on the roster."],"flag_kinds":{"Not on the roster.":"not_on_roster"},"cause":"","slip_days":0,"mistakes":{}}','{"student":"8","name":"gilfe","stem":"8","ids":[],"status":"graded","score":4.0,"raw_score":4.0,"penalty":0.0,"kept":0.0,"adjustment":0.0,"overridden":false,"extended_to":null,"late":false,"days_late":0,"submitted":null,"scores":{"mean":4.0,"variance":0,"why":0},"flags":["Not on the roster."],"flag_kinds":{"Not on the roster.":"not_on_roster"},"cause":"","slip_days":0,"mistakes":{}}',0,NULL);
INSERT INTO "students" VALUES('9','9','{"name":"foxed","keys":["9"],"group":"","submitted":null,"late":false,"due":null,"partner":"","notes":[],"flags":["Not on the roster."],"flag_kinds":{"Not on the roster.":"not_on_roster"}}',3,NULL,0.0,0,'{"student":"9","name":"foxed","stem":"9","ids":[],"status":"graded","score":4.0,"raw_score":4.0,"penalty":0.0,"kept":0.0,"adjustment":0.0,"overridden":false,"extended_to":null,"late":false,"days_late":0,"submitted":null,"scores":{"mean":4.0,"variance":0,"why":0},"flags":[],"flag_kinds":{},"cause":"","slip_days":0,"mistakes":{}}','{"student":"9","name":"foxed","stem":"9","ids":[],"status":"graded","score":4.0,"raw_score":4.0,"penalty":0.0,"kept":0.0,"adjustment":0.0,"overridden":false,"extended_to":null,"late":false,"days_late":0,"submitted":null,"scores":{"mean":4.0,"variance":0,"why":0},"flags":[],"flag_kinds":{},"cause":"","slip_days":0,"mistakes":{}}',0,NULL);
CREATE INDEX decisions_by_student ON decisions (student, kind, subject);
CREATE INDEX moves_by_student ON moves (student);
COMMIT;
PRAGMA application_id = 1886610804;
PRAGMA user_version = 2;
