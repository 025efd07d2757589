"""An office system's client: python office.py DATABASE. It brings its copy of the answers up to date."""

import json
import os
import sqlite3
import sys

import urllib3

copy = sqlite3.connect(sys.argv[1])
copy.execute("CREATE TABLE IF NOT EXISTS answers (kind, id, sequence, answer, PRIMARY KEY (kind, id))")
headers = {"Authorization": f"Bearer {os.environ['OFFICE_TOKEN']}"}
while True:
    [after] = copy.execute("SELECT coalesce(max(sequence), 0) FROM answers").fetchone()
    reply = urllib3.request("GET", f"{os.environ['API']}/api/changes?after={after}", headers=headers)
    if reply.status != 200:
        sys.exit(reply.json()["detail"])
    if not (items := reply.json()["items"]):
        break
    with copy:  # a page is saved whole or not at all
        for item in items:
            answer = item["answer"] and json.dumps(item["answer"])  # null once it is merged or removed
            row = (item["kind"], item["id"], item["sequence"], answer)
            copy.execute("REPLACE INTO answers VALUES (?, ?, ?, ?)", row)
            grade = (item["answer"] or {}).get("origin_grade", "")
            print(item["kind"], item["name"] or item["id"], item["change"], item["merged_into"] or grade)
