"""A contest, set up through the API."""

from kerneljudge_app.store import devices
from tests.service.store import GPU, hours, result, rules

CUP = "/api/v1/contests/cup"


class Cup:
    def __init__(self, http, store, *names, **changes):
        self.http, self.store = http, store
        self.boss, *others = store.people("boss", *names)
        self.headers = dict(zip(names, others, strict=True))
        store.do(devices.announce, "worker", [GPU])
        made = http.post("/api/v1/contests", json={"slug": "cup", "rules": rules(**changes)}, headers=self.boss)
        assert made.status_code == 201, made.text
        self.invitation = made.json()["invitation"]

    def enter(self, name, **body):
        return self.http.post(f"{CUP}/entry", json=body, headers=self.headers[name])

    def enter_all(self):
        assert {self.enter(name, code=self.invitation).status_code for name in self.headers} == {201}
        return self

    def change(self, **changes):
        answer = self.http.put(CUP, json=rules(**changes), headers=self.boss)
        assert answer.status_code == 200, answer.text

    def send(self, name, time_us, at=-1, slug="softmax", source="SECRET", **fields):
        outcome = result(time_us=time_us, **fields) if time_us else result("wrong_answer")
        return self.store.judged(name, outcome, slug=slug, at=hours(at), source=source)

    def standings(self, **query):
        return self.http.get(f"{CUP}/standings", params=query, headers=self.boss).json()

    def table(self, **query):
        return [(row["rank"], row["team"], round(row["score"], 3)) for row in self.standings(**query)["rows"]]

    def post(self, action):
        return self.http.post(f"{CUP}/{action}", headers=self.boss)
