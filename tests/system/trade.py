"""Two suppliers, a yard and the host's mill, each with a token. The test says which log each photo shows."""

import hashlib
import itertools

from PIL import Image
from PIL.ExifTags import IFD, Base
from sqlalchemy import select

from endgrain.db.tables import jobs, photos
from endgrain.imaging.metadata import Capture, position_block
from harness import plain_picture

NORTH, SOUTH, FAR = (60.002, 15.005), (57.002, 15.005), (68.5, 20.0)


def plot(position):
    latitude, longitude = position[0] - 0.002, position[1] - 0.005
    ring = [(0, 0), (0.01, 0), (0.01, 0.005), (0, 0.005), (0, 0)]
    return {"type": "Polygon", "coordinates": [[[longitude + x, latitude + y] for x, y in ring]]}


def squares(*sides):
    """Outlines of faces in a row."""
    return [
        [[x, 0], [x + side, 0], [x + side, side], [x, side]]
        for x, side in zip(itertools.count(0, max(sides)), sides)
    ]


def answer(response, status=None):
    assert response.status_code == status if status else response.is_success, response.text
    return response.json() if response.content else None


class Trade:
    def __init__(self, desk, client):
        self.desk, self.client, self._numbers = desk, client, itertools.count()
        self.mill = client("admin", name="miller")
        for name, receives in (("Nordskog", False), ("Sydvirke", False), ("Kajen", True)):
            answer(self.mill.post("/api/organisations", json={"name": name, "receives": receives}))
        self.north = client("supplier", name="norther", organisation="Nordskog")
        self.south = client("supplier", name="souther", organisation="Sydvirke")
        self.yard = client("manager", name="yarder", organisation="Kajen")
        self._shows, self._faces, self._pictures, self._outlines = {}, {}, {}, {}

    def picture(self, *logs, at=None, time=None, copy_of=None, outlines=None):
        """A log's name with a `~` before it is its mirror image, as its stump shows it."""
        exif = Image.Exif()
        exif.load(position_block(Capture(None, *at)) if at else b"")
        if time:
            exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = time
        data = plain_picture(format="JPEG", comment=str(next(self._numbers)), exif=exif.tobytes())
        sha256 = hashlib.sha256(data).hexdigest()
        self._shows[sha256], self._outlines[sha256] = logs, outlines
        self._pictures[sha256] = self._pictures[hashlib.sha256(copy_of).hexdigest()] if copy_of else sha256
        return data

    def shown_in(self, picture):
        return self._shows[hashlib.sha256(picture).hexdigest()]

    def post(self, who, stage, *pictures, name="photo.jpg", **claims):
        files = [("files", (name, each)) for each in pictures]
        return who.post("/api/photos", data={"stage": stage, **claims}, files=files)

    def send(self, who, stage, picture, at=None, **claims) -> int:
        """`picture` is bytes, or the name of the log to photograph."""
        data = picture if isinstance(picture, bytes) else self.picture(picture, at=at)
        [receipt] = answer(self.post(who, stage, data, **claims), 202)
        self.work()
        return receipt["id"]

    def work(self, but=()):
        waiting = select(photos).join(jobs).where(photos.c.id.not_in(but)).order_by(photos.c.id)
        for photo in self.desk.ask(lambda connection: connection.execute(waiting).all()):
            logs = self._shows[photo.sha256]
            earlier = [
                [
                    (face, "match", int(self._pictures[sha256] == self._pictures[photo.sha256]), side != log)
                    for face, sha256, of, side in self._faces.get(log.lstrip("~"), ())
                    if of != photo.id
                ]
                for log in logs
            ]
            found = self.desk.read(photo.id, earlier, outlines=self._outlines[photo.sha256])
            for log, face in zip(logs, found, strict=True):
                self._faces.setdefault(log.lstrip("~"), set()).add((face, photo.sha256, photo.id, log))

    def site(self, who, name, position, approved=True, **more):
        record = {"name": name, "plot": plot(position), "country": "SE", **more}
        saved = answer(who.patch("/api/site", json=record))
        if approved and who is not self.mill:
            self.approve(
                f"{answer(who.get('/api/site', params={'name': name}))['site']['organisation']}/{name}"
            )
        return saved

    def approve(self, *names):
        return answer(self.mill.post("/api/site/approve", json={"names": names, "why": "seen on the map"}))

    def proposals(self, who=None, state="open"):
        return answer((who or self.mill).get("/api/proposals", params={"state": state}))["items"]

    def accept_all(self):
        if self.proposals():
            answer(self.decide("accept"))

    def decide(self, action, who=None, proposals=None):
        """Left out, it is every open one."""
        numbers = [each["id"] for each in (self.proposals(who) if proposals is None else proposals)]
        response = (who or self.mill).post(
            f"/api/proposals/{action}", json={"proposals": numbers, "why": "checked"}
        )
        self.work()
        return response

    def declare(self, who, name, *tags, **more):
        papers = {"name": name, "declared": [{"tag": tag} for tag in tags], **more}
        return answer(who.patch("/api/delivery", json=papers))

    def load(self, who, kind, *rows):
        sheet = {"file": ("file.csv", "\n".join(rows))}
        return answer(who.post("/api/imports", data={"kind": kind}, files=sheet))

    def delivery(self, name, who=None):
        return answer((who or self.mill).get("/api/delivery", params={"name": name}))

    def total(self, who=None, **scope):
        return answer((who or self.mill).get("/api/totals", params=scope))["total"]

    def volumes(self, who=None, **scope):
        """Under bark, by grade, and what is unseen."""
        total = self.total(who, **scope)
        amounts = {**total["grades"], "unseen": total["unseen"]}
        return {name: round(each["volume_m3"], 4) for name, each in amounts.items() if each["volume_m3"]}

    def face(self, photo, who=None):
        return answer((who or self.mill).get(f"/api/photos/{photo}"))["faces"][0]

    def verdict(self, photo, who=None):
        """Its grade, and then its flags."""
        face = self.face(photo, who)
        return face["origin_grade"], *sorted(face["flags"])

    def lines(self, delivery, who=None):
        result = answer((who or self.mill).get("/api/delivery", params={"name": delivery}))
        return sorted(
            (line["state"], line["declared"] or "", line["origin_grade"]) for line in result["lines"]
        )

    def correct(self, who, photo, action=None, **given):
        url, given = f"/api/photos/{photo}", {"why": "a mistake", **given}
        response = who.post(f"{url}/{action}", json=given) if action else who.patch(url, json=given)
        self.work()
        return response

    def answers(self, who=None, with_grades=True):
        """All that a user is told, without the ids, which depend on the order of arrival."""
        who, stable = who or self.mill, ("stages", "sites", "deliveries", "tags", "sightings", "in_review")

        def brief(card):
            graded = [card["origin_grade"], card["origin_reasons"]] * with_grades
            return repr([*map(card.get, stable), *graded, sorted(flag["kind"] for flag in card["flags"])])

        def items(path):
            return answer(who.get(path, params={"limit": 1000}))["items"]

        return {
            "logs": sorted(map(brief, items("/api/search"))),
            "sites": [each["name"] for each in items("/api/sites")],
            "deliveries": {
                each["name"]: [line[: 2 + with_grades] for line in self.lines(each["name"], who)]
                for each in items("/api/deliveries")
            },
        }
