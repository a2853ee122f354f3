"""A contest's roster, and the download of its sources."""

import csv
import io
import zipfile

import pytest

from kerneljudge_app.services import roster_files
from kerneljudge_app.store.refusals import Invalid
from tests.service.cup import CUP, Cup

PLAIN = 'id,name,user\n007,"Lovelace, Ada",ada\n2023012345678,李雷,lilei\n'


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("\N{BYTE ORDER MARK}" + PLAIN.replace("\n", "\r\n"), "utf-8"),
        ("sep=;\nStudent ID;Full name;Username;;\n007;Lovelace, Ada;ada;;\n;;;;\n2023012345678; 李雷 ;lilei", "utf-8"),
        ('Class 3, spring,\n\nuser,Grade,ID,Name\rada,,007,"Lovelace,\nAda"\rlilei,,2023012345678,李雷\r', "utf-8"),
        ('学号,姓名,用户名\n007,"Lovelace, Ada",ada\n2023012345678,李雷,lilei\n', "gb18030"),
        ("id\tname\tuser\n007\tLovelace, Ada\tada\n2023012345678\t李雷\tlilei\n", "utf-16"),
    ],
)
def test_a_file_as_a_spreadsheet_saves_it_reads_as_a_plain_one(text, encoding):
    found = [(each.roster_id, each.full_name, each.user) for each in roster_files.read(text.encode(encoding), encoding)]
    assert found == [("007", "Lovelace, Ada", "ada"), ("2023012345678", "李雷", "lilei")]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (PLAIN.encode("gb18030"), "Save it as CSV UTF-8"),
        (b"007,ada\n", "needs a header"),
        (b"id,user\n2.02301E+12,ada\n", "line 2 is 2.02301E.12: the spreadsheet has rounded it"),
        (b"id,user\n1,ada\n2,ADA\n", "Lines 2 and 3 both have 'ada'"),
        (b"id,name\n1,Lovelace, Ada\n", "Line 2 has more cells"),
        (b"id,user\n,ada\n", "Line 2 has no id"),
        (b"id,user\n1,ada\nTotal\n", "Line 3 has an id, and names nobody"),
        (b"id,email\n1,ada\n", "not an email address"),
        (b"id,user\n1,a\0\n", "cannot be seen"),
    ],
)
def test_a_file_that_could_be_misread_is_refused_with_the_cause(content, reason):
    with pytest.raises(Invalid, match=reason):
        roster_files.read(content, "utf-8")


def test_a_roster_enters_its_people_and_its_ids_reach_only_organizers_exports(http, store):
    cup = Cup(http, store, "ada", "李雷", by_invitation=True, team_size=2)
    cup.send("ada", 50)

    def put(text, revision=None, **form):
        query = {"revision": revision} if revision else {}
        return http.put(f"{CUP}/roster", files={"file": text.encode()}, data=form, params=query, headers=cup.boss)

    text = "id,user,name,team\n=1,ada,,Lab\n02,,Bob,Lab\n"
    assert put(text).json()["detail"].startswith("Line 3: 'Bob' has no account")
    assert "already a user named" in put(text + "03,,李雷,", make_accounts=True).json()["detail"]
    assert "larger than" in put(text + "03,李雷,,lab", make_accounts=True).json()["detail"]
    empty = http.get(f"{CUP}/roster", headers=cup.boss).json()
    assert (empty["people"], cup.table(), http.get("/users/Bob").status_code) == ([], [], 404)
    ada, bob = put(text, empty["revision"], make_accounts=True).json()["people"]
    assert (ada["page"], bob["user"], http.get(bob["page"]).status_code) == (None, "Bob", 200)
    assert [put(text, empty["revision"]).status_code, put(text).json()["people"][1]["user"]] == [409, "Bob"]
    assert (cup.table(), http.get("/api/v1/problems/softmax/leaderboard", headers=cup.boss).json()["total"]) == (
        [(1, "Lab", 2)],
        0,
    )
    exports = [http.get(f"{CUP}/standings.csv", headers=each).text for each in (cup.boss, cup.headers["ada"])]
    assert ['"\'=1, 02"' in each for each in exports] == [True, False]
    assert http.get(f"{CUP}/standings", headers=cup.headers["ada"]).json()["rows"][0]["roster_ids"] is None


def test_the_download_has_each_upload_that_counts_and_no_other(http, store):
    cup = Cup(http, store, "a", "b", "outsider", max_ranked_uploads=2)
    for at, name, time_us in [
        (-20, "a", 1),
        (-5, "a", 50),
        (-4, "a", 40),
        (-3, "a", 2),
        (-2, "b", None),
        (-1, "outsider", 3),
    ]:
        cup.send(name, time_us, at, source=f"# 源 {time_us}")
    cup.enter("a", team="../A 队")
    cup.enter("b")

    def download(**query):
        archive = zipfile.ZipFile(io.BytesIO(http.get(f"{CUP}/sources.zip", params=query, headers=cup.boss).content))
        rows = list(csv.DictReader(io.StringIO(archive.read("index.csv").decode("utf-8-sig"))))
        assert (len(archive.namelist()), ".." in str(archive.namelist())) == (len(rows) + 1, False)
        return [(row["user"], row["is_best"], archive.read(f"{row['folder']}/submission.py").decode()) for row in rows]

    assert download() == [("a", "False", "# 源 50"), ("a", "True", "# 源 40"), ("b", "False", "# 源 None")]
    assert download(best=True) == [("a", "True", "# 源 40")]
