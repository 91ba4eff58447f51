import pytest
from hypothesis import given
from hypothesis import strategies as st

from memsync.search.analyser import compose, fold
from memsync.search.find import search
from memsync.search.query import LENGTH, excerpt, parse, telling_lines
from support.world import World

NOTES = {
    "czech": "Příliš žluťoučký kůň, Łódź and the Straße in İzmir.",
    "greek": "Ο δρόμος. Ёлка. שָׁלוֹם. हिन्दी भाषा.",
    "chinese": "我们每周四部署到生产环境，用API网关。",
    "chinese-apart": "全部。署名在后。",
    "korean": "배포는 목요일에 회의 후 진행한다.",
    "korean-apart": "좋은 기회 의견.",
    "japanese": "デプロイは木曜日です。カードで払う。ｻｰﾊﾞｰ",
    "cpp": "Written in C++ with --force-with-lease, see #42 and $HOME/.env -> done 🦀.",
    "c": "Written in C by force, 42 times at home; env.",
    "operators": "This AND that, NOT NEAR the title: don’t use snake_case or 100%.",
    "english": "The deployment policy: cache it on port 8080, commit 3f9c2ab77.",
    "endings": "Migrace se pouští po záloze. Ziel-Architektur, running.",
    "matrix": "每个因子都有状态转移矩阵。",
    "other": "A category of 80801 things is not new.",
}


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    host = World(tmp_path_factory.mktemp("world")).host("laptop", remote=False)
    shop = host.checkout("shop").open()
    for number, text in enumerate(NOTES.values()):
        shop.write(f"n{number}.md", text)
    host.look()
    return host.paths


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("PRILIS zlutoucky", {"czech": ["Příliš", "žluťoučký"]}),
        ("lodz strasse izmir", {"czech": ["Łódź", "Straße", "İzmir"]}),
        ("ΔΡΟΜΟΣ елка שלום", {"greek": ["δρόμος", "Ёлка", "שָׁלוֹם"]}),
        ("हिन्दी", {"greek": ["हिन्दी"]}),
        ("部署", {"chinese": ["部署"]}),
        ("api 网关", {"chinese": ["API网关"]}),
        ("部署API？", {"chinese": ["部署", "API"]}),
        ("배포", {"korean": ["배포"]}),
        ("회의", {"korean": ["회의"]}),
        ("\u1107\u1162\u1111\u1169", {"korean": ["배포"]}),
        ("デプロイ 木曜", {"japanese": ["デプロイ", "木曜"]}),
        ("サーバー", {"japanese": ["サーバー"]}),
        ("カート", {}),
        ("c++", {"cpp": ["C++"]}),
        ("--force", {"cpp": ["--force"]}),
        ("#42 $HOME .env", {"cpp": ["#42", "$HOME", ".env"]}),
        ("->", {"cpp": ["->"]}),
        ("🦀", {"cpp": ["🦀"]}),
        ("force_with.lease", {"cpp": ["force-with-lease"]}),
        ('"NOT NEAR" title:this', {}),
        ('"NOT NEAR" (title:) - don\'t', {"operators": ["NOT", "NEAR", "title", "don’t"]}),
        ("czech OR policy", {}),
        ("100%", {"operators": ["100%"]}),
        ("deploy* policies caching?", {"english": ["deployment", "policy", "cache"]}),
        ("ports 8080 3f9c2ab", {"english": ["port", "8080", "3f9c2ab77"]}),
        ("migraci zálohu", {"endings": ["Migrace", "záloze"]}),
        ("Zielarchitektur run", {"endings": ["Ziel", "Architektur", "running"]}),
        ("因子状态转移", {"matrix": ["因子", "状态转移"]}),
        ("因子状态变化", {}),
        ("배포를", {"korean": ["배포"]}),
        ("§", {}),
        ("cat", {}),
        ("notes", {}),
        ("news", {"other": ["new"]}),
    ],
)
def test_a_query_finds_and_marks_just_this(paths, query, expected):
    names = {f"n{number}.md": name for number, name in enumerate(NOTES)}
    hits = search(paths, query, project=None, history=True).hits
    assert {names[h.note]: [h.snippet[a:b] for a, b in h.marks] for h in hits} == expected


@given(st.text("\"'*^:(){}+-\\%_.\0\udcff\x1f部é aANDOR", min_size=1, max_size=12))
def test_no_query_is_a_syntax_error(paths, query):
    hits = search(paths, query + "a", project=None, history=True).hits
    assert all(hit.marks for hit in hits)


@given(st.text(min_size=1, max_size=20).filter(lambda text: fold(compose(text)).split()))
def test_any_text_matches_itself(text):
    assert all(term.pattern.search(fold(compose(text))) for term in parse(text).terms)


def test_a_long_line_is_cut_to_where_the_words_are_together():
    line = "alpha " + "filler " * 300 + "the alpha and the omega " + "filler " * 300
    query = parse("alpha omega")
    text, marks = excerpt(query, telling_lines(query, f"omega alone\n{line}"))
    assert [text[start:end] for start, end in marks] == ["alpha", "omega"]
    assert text.startswith("…filler") and text.endswith("filler…") and len(text) <= LENGTH + 2


def test_the_phrase_keeps_a_word_that_is_repeated():
    assert parse("to be or not to be").expression.endswith('OR "to be or not to be"')
