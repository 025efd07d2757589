"""A scanner's client: python scanner.py CAMERA NUMBER [PICTURE ...] [FIELD=VALUE ...]"""

import os
import sys
import time
from pathlib import Path

import urllib3


def ask(api, token, facts, pictures):
    """Returns the log's final answer. It goes on through outages, since a repeat acts only once."""
    fields = [*facts.items(), *(("files", (path.name, path.read_bytes())) for path in pictures)]
    headers = {"Authorization": f"Bearer {token}"}
    while True:
        try:
            reply = urllib3.request(
                "POST", f"{api}/api/line/logs", fields=fields, headers=headers, timeout=30, retries=False
            )
        except urllib3.exceptions.HTTPError:
            reply = None
        if reply and reply.status == 200:
            return reply.json()
        if reply and 400 <= reply.status < 500 and reply.status != 429:
            raise ValueError(reply.json()["detail"])
        time.sleep(0.2)


def bin_for(answer):
    is_good = answer["origin_grade"] in ("proven", "attested") and not answer["flags"]
    return "saw" if is_good else "hold"


if __name__ == "__main__":
    camera, number, *rest = sys.argv[1:]
    facts = {"camera": camera, "number": number} | dict(each.split("=", 1) for each in rest if "=" in each)
    pictures = [Path(each) for each in rest if "=" not in each]
    answer = ask(os.environ["API"], os.environ["LINE_TOKEN"], facts, pictures)
    print(bin_for(answer), *(answer[name] for name in ("number", "log", "origin_grade", "flags", "problem")))
