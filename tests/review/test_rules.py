import random
import time

import pytest

from memsync.notes.index import INDEX
from memsync.review import ageing, duplicates, references, wordings
from memsync.review.findings import Reviewed
from memsync.review.references import LinkTargets
from memsync.units import DAY

NOW = time.mktime((2026, 6, 15, 12, 0, 0, 0, 0, -1))


def reviewed(text, name="note.md", days=0):
    return Reviewed(name, text, NOW - days * DAY, lambda sentence: NOW - days * DAY)


def aged(header, body="", days=0, name="note.md"):
    note = reviewed(f"---\n{header}\n---\n{body}\n", name, days)
    return [finding.kind for finding in ageing.aged(ageing.age_of(note), NOW)]


def targets(notes, former=None, on_disk=()):
    notes = {name: reviewed(text, name) for name, text in notes.items()}
    return LinkTargets(notes, frozenset(notes), former or {}, lambda path: path in on_disk)


@pytest.mark.parametrize(
    ("header", "kinds"),
    [
        ("expires: 2026-06-14", ["expired"]),
        ("metadata:\n  expires: 2026-06-14", ["expired"]),
        ("expires: 2026-06-15", []),
        ("expires: 03/04/2026", ["bad_expiry"]),
        ("expires: after the launch", ["bad_expiry"]),
        ("expires: never # really", []),
    ],
)
def test_a_note_expires_after_its_day(header, kinds):
    assert aged(header) == kinds


@pytest.mark.parametrize(
    ("sentence", "days"),
    [
        ("We ship tomorrow.", 2),
        ("The freeze starts today.", 2),
        ("This week nobody merges.", 7),
        ("It must be done by Friday", 7),
        ("The audit is next Monday.", 14),
        ("We migrate next month.", 62),
        ("我们明天发布。", 2),
        ("배포는 다음 주에 한다.", 14),
        ("Tomorrow's demo needs the old API.", 2),
        ("Elke is on call this week.", 7),
    ],
)
def test_a_wording_lapses_only_once_its_time_is_surely_over(sentence, days):
    assert aged("type: project", sentence, days) == []
    assert aged("type: project", sentence, days + 0.1) == ["lapsed"]
    assert aged("name: x", sentence, days + 0.1, "project_x.md") == ["lapsed"]
    assert aged("type: feedback", sentence, days + 0.1, "project_x.md") == []


@pytest.mark.parametrize(
    "body",
    [
        "Only the engine imports it today, and currently that is fine until we split it.",
        "Run `date -d tomorrow` or see docs/tomorrow.md.",
        "```\nsleep until tomorrow\n```",
        'Never write "next week" in a ticket.',
        "Reports are due by Friday every week.",
        "Invoices are sent in the next month.",
        "다음 주소를 쓴다.",
        "The nightly job compares against yesterday's build.",
        "The report has last week’s totals and tomorrow's schedule.",
    ],
)
def test_wording_that_names_no_particular_time_does_not_lapse(body):
    assert aged("type: project", body, 100) == []


@pytest.mark.parametrize(
    ("days", "sentences"),
    [
        (2, "Zítra nasazujeme|Wir liefern morgen|Morgen ist Freeze|Gestern fiel es aus"),
        (2, "On livre demain|Il a été déployé hier|Mañana por la mañana sale|Ayer falló"),
        (2, "Sai amanhã|Esce domani|We leveren morgen|Jutro wdrażamy|Завтра релиз"),
        (2, "Vi släpper i morgon|Det skete i går|Julkaisu on huomenna|Yarın çıkıyor"),
        (7, "Tento týden máme freeze|Jeden server tento týden nejede|Diese Woche ist Freeze"),
        (7, "Gel cette semaine|Esta semana no|Nesta semana não|La settimana scorsa|Deze week"),
        (7, "W tym tygodniu nie|На этой неделе фриз|Denne uken|Förra veckan|Bu hafta yok"),
        (14, "Příští týden|Nächste Woche|La semaine prochaine|La próxima semana|Nästa vecka"),
        (31, "Tento měsíc|Diesen Monat|Ce mois-ci|Este mês|В этом месяце|Geçen ay"),
        (62, "Volgende maand|El mes que viene|W przyszłym miesiącu|Næste måned|Ensi kuussa"),
        (2, "This week we ship tomorrow"),
        (
            None,
            "Der Job läuft am frühen Morgen|Jeden Morgen läuft er|Guten Morgen|Morgen und Abend",
        ),
        (None, "Corre por la mañana|El turno de mañana|Cada mañana|Det kører mandag morgen"),
        (None, "Die Tests liegen hier|Het café hier|Wir eilen nicht|Dobro jutro|Завтрак в 9"),
        (None, "Der Build von gestern|El build de ayer|Každý pátek na příští týden|Bu ayar"),
        (None, "Jeden Freitag planen wir nächste Woche|Die letzte Woche im Quartal|Nepiš „zítra“"),
    ],
)
def test_wordings_of_other_languages(days, sentences):
    assert [one for one in sentences.split("|") if wordings.lasts_for(f"{one}.") != days] == []


def test_preferences_go_stale_later_and_a_stated_expiry_outranks_age():
    assert (aged("type: project", days=180), aged("type: project", days=181)) == ([], ["stale"])
    assert (aged("type: user", days=365), aged("type: user", days=366)) == ([], ["stale"])
    assert aged("type: project\nexpires: 2027-01-01", "We ship tomorrow.", 400) == []


def test_entries_past_the_limit_are_one_finding():
    def lost(text):
        found = targets({INDEX: text})
        return [(f.line, f.others) for f in references.unloaded(found.notes[INDEX], found)]

    lines = [f"- [n](n{number}.md)\n" for number in range(1, 203)]
    assert lost("<!-- not counted -->\n" + "".join(lines[:200])) == []
    assert lost("".join([*lines, lines[0]])) == [(201, ("n201.md", "n202.md"))]
    assert lost("🦀" * 12_494 + "\n- [a](a.md)") == []
    assert lost("🦀" * 12_495 + "\n- [a](a.md)") == [(2, ("a.md",))]


def test_a_note_is_missing_only_if_nothing_in_the_index_leads_to_it():
    index = (
        "- [a](./a%20b.md#top)\n- `bare.md`\n- [[wiki]]\n- [more](more.md)\n- [c](cafe\u0301.md)\n"
        "<!-- - [x](hidden.md) -->\n- [gone.md](other.md)"
    )
    names = ["a b.md", "bare.md", "wiki.md", "café.md", "x.md", "y.md", "sub/z.md"]
    notes = dict.fromkeys([*names, "hidden.md", "sub/lost.md", "gone.md"], "")
    notes |= {"more.md": "- [x](x.md)\n- [y](y.md)", "sub/MEMORY.md": "- [z](z.md)"}
    missing = [f.note for f in references.unindexed(targets(notes | {INDEX: index}))]
    assert missing == ["hidden.md", "sub/lost.md", "gone.md"]
    assert list(references.unindexed(targets({"alone.md": ""}))) == []


def test_an_index_also_leads_to_a_note_through_prose_or_by_its_name():
    notes = {
        INDEX: "- [hub](hub.md)\n- `deploys`, `short-prs` and project_db: hooks\n- We like cats.",
        "hub.md": "Much prose.\nMore of it, and `docker`.\nSee [one](one.md).\nThe end.",
        "one.md": "See [[two]].",
        "lost.md": "See [[also-lost]].",
        "also-lost.md": "See [[lost]].",
    }
    names = "two deploys feedback_short_prs project_db README sub/README cats docker"
    notes |= {f"{name}.md": "" for name in names.split()}
    missing = [f.note for f in references.unindexed(targets(notes))]
    assert missing == ["lost.md", "also-lost.md", "cats.md", "docker.md"]


def test_brackets_around_something_else_are_no_dead_link():
    alive = (
        "[[user-reads-diffs]] [[use-redis]] [[ADR-0022]] [[adr-7]] [[RFC 9110]] [[SHOP-12 Carts]] "
        "[[tools:ship]] the [[ship-it]] skill, [[src/app.py]] [[CLAUDE.md]] [a](SKILL.md) "
    )
    notes = {
        "a.md": alive + "[[ADR-0001]] [[user-reads-logs]] [[phase-2]] [[issue-12-cause]]",
        "feedback_user-reads-diffs.md": "",
        "decision_use_redis.md": "---\ntype: decision\n---\n",
        "README.md": "Link with [[name]] or [title](file.md).",
        INDEX: "- [s](../skills/ship/SKILL.md)\n- [r](.claude/rules/a.md)",
    }
    found = targets(notes, former={"ADR-0001.md": None})
    dead = [f.others[0] for n in found.notes.values() for f in references.dead_links(n, found)]
    assert dead == ["[[ADR-0001]]", "[[user-reads-logs]]", "[[phase-2]]", "[[issue-12-cause]]"]


def test_only_links_that_were_meant_for_a_note_can_be_dead():
    alive = (
        "[[Harness design]] [[The Title|it]] [[titled.md#top]](a remark) `[[bin]]` [[ -f x ]]\n"
        "[[:alpha:]] [[1, 2]] [[3]] [a](docs/guide.md) [b](README.md) [c](https://x.test/c.md)\n"
        "```toml\n[[package]]\n```\n"
    )
    found = targets(
        {
            "a.md": alive + "[[nowhere]] [[old]] [d](deleted.md)",
            "feedback_harness_design.md": "",
            "titled.md": "---\nname: the-title\n---\n",
            INDEX: "- [a](a.md)\n- [r](README.md)\n- [s](sub/none.md)\n",
        },
        former={"old.md": "titled.md", "deleted.md": None},
        on_disk={"README.md"},
    )
    dead = [f for note in found.notes.values() for f in references.dead_links(note, found)]
    assert [(f.note, f.line, f.message, f.command) for f in dead] == [
        ("a.md", 6, "It links to deleted.md, which was deleted.", ("restore", "deleted.md")),
        ("a.md", 6, "It links to [[nowhere]], which does not exist.", ()),
        ("a.md", 6, "It links to [[old]], which is now called titled.md.", ()),
        (INDEX, 3, "It links to sub/none.md, which does not exist.", ()),
    ]


def test_near_duplicates_are_one_finding_on_the_oldest_of_a_group():
    texts = {
        "a.md": "Always run integration tests against a real Postgres, as mocks hid a migration.",
        "b.md": "Integration tests must run against a real Postgres: mocks once hid a migration.",
        "c.md": "Always run integration tests against a real Postgres, as mocks hid a migration.",
        "d.md": "我们每周四把代码部署到生产环境，然后运行冒烟测试。",
        "e.md": "每周四把代码部署到生产环境，之后运行冒烟测试。",
        "f.md": "The user prefers tabs in Go.",
        "g.md": "The user prefers dark themes.",
        "h.md": "",
        "i.md": "",
    }
    notes = [reviewed(text, name, days=name == "b.md") for name, text in texts.items()]
    found = [(f.note, f.others) for f in duplicates.duplicates(notes)]
    assert found == [("b.md", ("a.md", "c.md")), ("d.md", ("e.md",))]


def test_a_note_is_compared_with_only_a_few_even_when_all_are_alike():
    class Counted(list):
        reads = 0

        def __getitem__(self, at):
            self.reads += 1
            return super().__getitem__(at)

    chance, boilerplate = random.Random(1), [f"common{number}" for number in range(30)]
    texts = Counted([*boilerplate, *map(str, chance.sample(range(3000), 30))] for _ in range(1000))
    texts.append([*texts[3][:-5], "and", "other", "words"])
    assert [pair[:2] for pair in duplicates.similar(texts)] == [(1000, 3)]
    assert texts.reads <= 4 * len(texts)
