"""An office system's copy of endgrain's answers, kept only from the list of changes."""


class Erp:
    def __init__(self, client):
        self._client, self.after, self.tables = client, 0, {"log": {}, "delivery": {}, "site": {}}

    def _get(self, path, **asked):
        response = self._client.get(path, params=asked)
        response.raise_for_status()
        return response.json()

    def catch_up(self, limit=100):
        """Returns the new items."""
        new = []
        while (page := self._get("/api/changes", after=self.after, limit=limit))["items"]:
            self.take(page["items"])
            new += page["items"]
        return new

    def take(self, items):
        for item in items:
            assert item["sequence"] > self.after
            self.after, table = item["sequence"], self.tables[item["kind"]]
            if item["answer"] is None:
                table.pop(item["id"], None)
            else:
                table[item["id"]] = item["answer"]

    def differences(self):
        """From what the other routes give."""
        truth = {
            "log": {card["log"]: card for card in self.listed("/api/logs", "logs")},
            "delivery": {
                each["id"]: {name: value for name, value in each.items() if name not in ("declared", "lots")}
                | {"total": self._get("/api/totals", delivery=each["name"])["total"]}
                for each in self.listed("/api/deliveries")
            },
            "site": {each["id"]: self._site(each["name"]) for each in self.listed("/api/sites")},
        }
        found = [
            (kind, key, "only one has it") for kind in truth for key in truth[kind].keys() ^ self.tables[kind]
        ]
        return found + [
            (kind, key, name, self.tables[kind][key][name], value)
            for kind, table in truth.items()
            for key in table.keys() & self.tables[kind]
            for name, value in table[key].items()
            if self.tables[kind][key][name] != value
        ]

    def _site(self, name):
        report = self._get("/api/site", name=name)
        del report["deliveries"], report["proposals"], report["site"]["plot"], report["site"]["parcels"]
        return report

    def listed(self, path, field="items"):
        page = self._get(path, limit=1000)
        yield from page[field]
        while page["next"]:
            page = self._get(path, limit=1000, after=page["next"])
            yield from page[field]
