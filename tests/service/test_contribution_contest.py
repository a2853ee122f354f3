"""A contest under GPUCodeForces' rules, in a browser that asks for Chinese, from sign-in to the export."""

import csv
import io
from contextlib import ExitStack

from kerneljudge.contract import CheckReport, Trial
from kerneljudge_app.store import credentials, queue
from tests.service.browsing import PHONE, chromium, fill, press, serious_faults, table_rows, visitor
from tests.service.hosting import hosted
from tests.service.provider import providing
from tests.service.store import hours
from tests.service.test_contest_rules import reference

RUBRIC = {"标准答案生成器": 2, "耗时": 5, "吞吐量": 4, "带宽": 3}
IDS = {"an": "0071", "bo": "0072", "chen": "0073", "du": "0074", "e": "0075"}
# Each one's author, operator and speedup, with the criteria that it meets and its prompt's bonus, or None if declined.
PROPOSALS = [
    ("an", "relu", 2, (list(RUBRIC), 3)),
    ("bo", "tanh", 2, (["带宽"], 0)),
    ("bo", "exp", 3, (["标准答案生成器"], 0)),
    ("chen", "sin", 2, (list(RUBRIC), 4)),
    ("du", "cos", 9, (["耗时", "吞吐量"], 50)),
    ("an", "tanh", 0.9, None),
]


def expected_ranking():
    def totals(name):
        accepted = [marks for author, _, _, marks in PROPOSALS if author == name and marks]
        return (
            len(accepted),
            sum(RUBRIC[each] for met, _ in accepted for each in met),
            sum(bonus for _, bonus in accepted),
        )

    ordered = sorted(IDS, key=totals, reverse=True)
    return [(rank, name, IDS[name], *totals(name)) for rank, name in enumerate(ordered, 1)]


def sign_up(page, name, title):
    page.get_by_role("link", name=f"使用 {title} 登录").click()
    page.get_by_label("Who").fill(name)
    page.get_by_role("button", name="Go").click()
    page.get_by_text("本站还没有账号与它关联").wait_for()
    assert page.get_by_label("用户名").input_value() == name


def test_contributions_are_ranked_from_sign_in_to_the_export(tmp_path):
    with ExitStack() as stack:
        provider = stack.enter_context(providing())
        url, store = stack.enter_context(hosted(tmp_path / "data", **provider.settings))
        browser = stack.enter_context(chromium())
        options = {"locale": "zh-CN", "timezone_id": "UTC", "viewport": PHONE}
        organizer, entrant = (stack.enter_context(visitor(browser, url, provider.url, **options)) for _ in range(2))

        organizer.goto(store.do(credentials.invite, None, "admin", 1).page)
        sign_up(organizer, "laoshi", "GitHub")
        assert serious_faults(organizer) == []
        press(organizer, "注册")
        organizer.goto("/organize/new-contest")
        organizer.get_by_label("排名依据").select_option(label="被采纳的贡献数")
        organizer.get_by_label("接受题目投稿").check()
        start = f"{hours(-1):%Y-%m-%dT%H:%M}"
        fill(organizer, "创建比赛", 标识符="s1", 标题="第一季", 开始时间=start, 截止时间="")
        organizer.get_by_role("link", name="名单").click()
        roster = "学号;邮箱\r\n" + "".join(f"{id};{name}@campus.example\r\n" for name, id in IDS.items())
        file = {"name": "名单.csv", "mimeType": "text/csv", "buffer": roster.encode("gbk")}
        organizer.locator("[type=file]").set_input_files(file)
        organizer.get_by_label("编码").select_option("gb18030")
        press(organizer, "保存名单")

        sent = []
        for name in reversed(IDS):
            entrant.context.clear_cookies()
            entrant.goto("/login?next=/contests/s1")
            sign_up(entrant, name, "Campus")
            press(entrant, "注册")
            for proposal in (each for each in PROPOSALS if each[0] == name):
                entrant.goto("/contests/s1")
                entrant.get_by_role("link", name="投稿题目").click()
                texts = {"或粘贴参考实现": reference(f"torch.{proposal[1]}(x)"), "或粘贴解答": "ModelNew = Model"}
                fill(entrant, "检查并投稿", 标题=proposal[1], 生成该解答的提示词="写一个内核", **texts)
                path = "submissions/accepted/solution.py"
                trial = Trial(
                    path=path,
                    expected="accepted",
                    verdict="accepted",
                    message="",
                    is_skipped=False,
                    speedup=proposal[2],
                )
                store.do(
                    queue.finish, store.claim().lease, CheckReport(problem="p", problem_version="v", trials=[trial]), 1
                )
                sent.append(proposal)

        for number, (_, _, _, marks) in enumerate(sent, 1):
            organizer.goto(f"/proposals/{number}")
            flags = organizer.locator("p.panel.warn").all_inner_texts()
            if marks:
                assert flags == []
                points = {each: str(RUBRIC[each]) for each in marks[0]}
                fill(organizer, "采纳", 提示词加分=str(marks[1]), **points)
            else:
                assert ["tanh" in flags[0], "0.9" in flags[1], "reference" in str(flags)] == [True, True, False]
                fill(organizer, "不采纳", 留言="算子重复。")

        organizer.goto("/organize/contests/s1")
        press(organizer, "立即结束")
        press(organizer, "确定最终结果")
        organizer.get_by_role("link", name="榜单", exact=True).click()
        with organizer.expect_download() as download:
            organizer.get_by_role("link", name="导出 CSV").click()
        rows = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
        exported = [
            (
                int(row["rank"]),
                row["team"],
                row["roster_ids"],
                int(row["accepted"]),
                float(row["rubric_points"]),
                float(row["prompt_bonus"]),
            )
            for row in rows
        ]
        assert exported == expected_ranking()
        assert [name for _, name, *_ in exported] == ["bo", "chen", "an", "du", "e"]

        entrant.goto("/contests/s1/standings")
        shown = table_rows(entrant)
        assert shown == [[str(rank), name, *map(str, totals)] for rank, name, _, *totals in expected_ranking()]
        assert (entrant.get_attribute("html", "lang"), "0071" in entrant.inner_text("main")) == ("zh", False)
        assert entrant.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
