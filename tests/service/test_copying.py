"""The report of similar solutions. Its samples are the bundled problem's own files."""

import random
import re
import zipfile

import httpx
import pytest

from kerneljudge.contract import load_package
from kerneljudge_app import similarity
from tests.processes import cli_in_process
from tests.service.cup import Cup
from tests.service.hosting import hosted
from tests.service.store import result

PACKAGE = load_package("softmax")
SOLUTIONS = {each.path.rpartition("/")[2]: each.source for each in PACKAGE.solutions if each.verdict == "accepted"}
ORIGINAL = SOLUTIONS["cuda_row_in_registers.py"]
STARTER = max(PACKAGE.problem.starters.values(), key=len)


def disguised(source, seed):
    """Renames variables, swaps comments and layout, and adds statements that do nothing."""
    chance = random.Random(seed)
    declared = set(re.findall(r"\b(?:int|float|auto|int64_t)\*? ([a-z]\w*)", source))
    new = {name: f"{chance.choice('uvw')}{at}" for at, name in enumerate(sorted(declared))}
    source = re.sub(r"(?<![\w.])\w+", lambda word: new.get(word[0], word[0]), re.sub(r"//.*", "", source))
    ends = [";\n", "; // mine\n", "; ", f"; int spare = {seed};\n"]
    return re.sub(r";\n(?= )", lambda _: chance.choice(ends), source).replace(" + ", "+")


@pytest.mark.parametrize("seed", range(5))
def test_a_disguise_hides_none_of_the_originals_features(seed):
    copy = disguised(ORIGINAL, seed)
    original = similarity.features_of({"a.py": ORIGINAL})
    assert copy != ORIGINAL
    assert len(original) > 50
    assert original <= similarity.features_of({"b.py": f"# {'x' * 3000}\n{copy}"})


def test_the_order_of_statements_and_the_use_of_builtins_names_do_not_matter_and_the_flow_of_values_does():
    def features(body):
        return similarity.features_of({"a.py": body.replace("; ", "\n")})

    first = features("x = f(); a = x.max(); b = x.sum(); c = a.exp() * 2")
    assert first == features("y = f(); sum = y.sum(); input = y.max(); z = 3 * input.exp()")
    assert first != features("x = f(); a = x.max(); b = x.sum(); c = b.exp() * 2")


def test_copies_come_first_and_the_starter_counts_for_nothing(http, store):
    sources = {f"user{at}": source for at, source in enumerate(SOLUTIONS.values()) if source != ORIGINAL}
    sources |= {"author": ORIGINAL, "copier": disguised(ORIGINAL, 1), "lazy": STARTER, "idle": STARTER}
    cup = Cup(http, store, *sources).enter_all()
    for at, (name, source) in enumerate(sources.items()):
        cup.send(name, 50, at / 100 - 2, source=source)
    cup.send("author", 40, source=disguised(ORIGINAL, 2) + "\n")
    store.judged("outsider", result(time_us=9), source=ORIGINAL)

    def report(**query):
        return http.get("/api/v1/problems/softmax/similar", params=query, headers=cup.boss).json()

    def owners(pairs):
        return [{pair["earlier"]["owner"], pair["later"]["owner"]} for pair in pairs]

    found = report(contest="cup")
    assert (found["compared"], owners(found["pairs"])[0]) == (len(sources), {"author", "copier"})
    assert [pair["share"] > 0.9 for pair in found["pairs"]] == [True] + [False] * (len(found["pairs"]) - 1)
    assert not {"lazy", "idle"} & set().union(*owners(found["pairs"]))
    assert set().union(*owners(report()["pairs"][:3])) == {"author", "copier", "outsider"}
    ids = {name: found["pairs"][0][side]["submission_id"] for name, side in (("first", "earlier"), ("second", "later"))}
    page = http.get("/organize/problems/softmax/similar", params=ids, headers=cup.boss).text
    lines = re.findall(r'<span class="line( marked)?">(.*)', page)
    assert {bool(is_marked) for is_marked, text in lines if "import" in text and "torch" in text} == {False}
    assert sum(bool(is_marked) for is_marked, _ in lines) > 20


def test_an_organizer_uses_rosters_sources_and_the_report_from_the_command_line(tmp_path):
    with hosted(tmp_path / "data") as (url, store), httpx.Client(base_url=url) as http:
        cup = Cup(http, store, "a", "b", ends_at=None, scoring="points")
        cup.send("a", 50, -2, source=ORIGINAL)
        cup.send("b", 40, source=disguised(ORIGINAL, 0))
        (tmp_path / "class.csv").write_text("学号,用户名\n01,a\n02,b\n03,new", "gb18030")

        def run(*arguments):
            token = cup.boss["Authorization"].split()[1]
            done = cli_in_process(*arguments, KERNELJUDGE_URL=url, KERNELJUDGE_TOKEN=token)
            assert done.returncode == 0, done.stderr
            return " ".join(done.stdout.split())

        assert "new sets a password at" in run(
            "contest", "roster", "cup", tmp_path / "class.csv", "--encoding", "gbk", "--make-accounts"
        )
        assert "no deadline" in run("contest", "show", "cup")
        assert "1 b 100 2.5" in run("contest", "standings", "cup")
        assert re.search(r"100% a \w+ b ", run("problem", "similar", "softmax", "--contest", "cup"))
        run("contest", "sources", "cup", tmp_path / "all.zip")
        assert len(zipfile.ZipFile(tmp_path / "all.zip").namelist()) == 3
