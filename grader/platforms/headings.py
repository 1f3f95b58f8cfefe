"""Lists the labels by which a roster's columns are known, each in order of preference."""

# The first of these that a roster has is the student's id. The others also identify the student.
IDS = (
    "student",
    "orgdefinedid",
    "username",
    "githubusername",
    "id",
    "studentid",
    "sid",
    "studentnumber",
    "studentno",
    "identifier",
    "idnumber",
    "userid",
    "netid",
    "login",
    "loginid",
    "sisloginid",
    "sisuserid",
    "platformid",
    "canvasid",
    "canvasuserid",
    "rosteridentifier",
    "studentrepositoryname",
    "email",
    "emailaddress",
)
NAMES = ("name", "fullname", "studentname", "displayname")
FIRST_NAMES = ("firstname", "givenname", "forename", "first")
LAST_NAMES = ("lastname", "surname", "familyname", "last")
GROUPS = ("group", "groupname", "team", "teamname", "pair")
PARTNERS = ("partner", "partnerid", "partneremail", "partnername")
TIMES = ("submitted", "submittedat", "submissiontime", "submissiontimestamp", "lastmodifiedsubmission")
KNOWN = {*IDS, *NAMES, *FIRST_NAMES, *LAST_NAMES, *GROUPS, *TIMES}
