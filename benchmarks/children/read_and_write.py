"""Reads rows of JSON from gradebooks and writes files of given sizes, as job.json says."""

import json
import sqlite3

with open("job.json") as file:
    job = json.load(file)
for book in job["books"]:
    for (text,) in sqlite3.connect(book).execute(job["query"]):
        json.loads(text)
for number, size in enumerate(job["sizes"]):
    with open(str(number), "wb") as written:
        written.write(bytes(size))
