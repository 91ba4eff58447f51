"""Words such as "tomorrow" and "this week", which count from the day that they were written.

Each is listed under the days after which it is past, whenever in its day, week or month it was
written. All languages are tried on every sentence, so a word that means something else in any of
them needs its context: "morgen" and "mañana" are also the morning.
"""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

_WEEKDAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_END_OF = "(?:by|until|before) (?:the )?end of (?:the )?"


def _not_after(words: str) -> str:
    return "".join(f"(?<!\\b{word} )" for word in words.split())


# In German, Dutch, Danish and Norwegian.
_MORGEN = (
    _not_after("am guten de het een en god om vroege tidlig volgende neste næste samme")
    + "(?<![dt]ag )morgen(?! (?:und|oder|og|en) )"
)
_MORNING = r"(?<=\w )(?<![Hh]eute )Morgen"  # German writes the noun with a capital
_MANANA = _not_after("la una de media misma primera buena") + "mañana(?! [yo] (?:tarde|noche))"
_NOT_OF = _not_after("von van de di")  # as in "der Build von gestern"

# A bare "today" is left out: in real notes it means "as things are". Where "last week" can also be
# "the last week" of something, as in Czech "poslední týden", it is left out too.
_LANGUAGES: dict[str, dict[int, str]] = {
    "English": {
        2: "tomorrow|yesterday|tonight|this (?:morning|afternoon|evening)|last night"
        "|(?:later|earlier|due|by|until|starts|begins|ends|ships|expires) today",
        7: f"this (?:week|weekend|(?:coming )?{_WEEKDAY})|last (?:week|{_WEEKDAY})|{_END_OF}week"
        f"|(?:by|until|due) {_WEEKDAY}",
        14: f"next (?:week|weekend|{_WEEKDAY})",
        31: f"this (?:month|sprint)|last month|{_END_OF}month",
        62: "next (?:month|sprint)",
        92: f"this quarter|{_END_OF}quarter",
        184: "next quarter",
    },
    "Czech and Slovak": {
        2: "zítra|zitra|zítřka|zajtra|včera|vcera",
        7: "(?:tento|tenhle|minul[ýy]) (?:t[ýy]den|týždeň)|(?:tomto|minulém) týdnu",
        14: "(?:příští|pristi|budúci) (?:t[ýy]den|týždeň)|příštím týdnu|příštího týdne",
        31: "(?:tento|tenhle|minul[ýy]) (?:měsíc|mesic|mesiac)|(?:tomto|minulém) měsíci",
        62: "(?:příští|pristi|budúci) (?:měsíc|mesic|mesiac)|příštím měsíci|příštího měsíce",
    },
    "Danish, Norwegian and Swedish": {
        2: "i ?mor(?:gen|gon)|i ?går",
        7: "denne (?:uge|uk[ae]n?)|(?:sidste|forrige) u[gk]e|(?:den här|förra) veckan|denna vecka",
        14: "næste uge|neste uke|nästa vecka",
        31: "denne måned(?:en)?|(?:sidste|forrige) måned|(?:den här|förra) månaden|denna månad",
        62: "n[æe]ste måned|nästa månad",
    },
    "Dutch": {
        2: f"{_NOT_OF}gisteren|overmorgen|vanavond",
        7: "(?:deze|vorige|afgelopen) week",
        14: "(?<!de )(?:volgende|komende) week",
        31: "(?:deze|vorige|afgelopen) maand",
        62: "(?<!de )(?:volgende|komende) maand",
    },
    "Finnish": {
        2: "huomenna|(?:(?<=tiin )|(?<=mme ))eilen|eilen (?:oli|illalla|aamulla)",  # German: hurry
        7: "(?:tällä|viime) viikolla",
        14: "ensi viikolla",
        31: "(?:tässä|viime) kuussa",
        62: "ensi kuussa",
    },
    "French": {
        # In German and Dutch, "hier" is "here".
        2: "(?:après-)?demain|avant-hier|hier (?:soir|matin)|depuis hier"
        "|hier(?=,? (?:nous|on a|j['’]ai|il a|elle a|le|la|les)\\b)"
        "|(?<!café )(?<!privé )(?:(?<=é )|(?<=ée )|(?<=és )|(?<=ées ))hier",
        7: "cette semaine|semaine (?:dernière|passée)",
        14: "semaine prochaine",
        31: "ce mois-ci|mois dernier",
        62: "mois prochain",
    },
    "German": {
        2: f"{_MORGEN}|übermorgen|heute (?:morgen|abend)|{_NOT_OF}(?:vor)?gestern",
        7: "dieser? woche|(?<!die )(?:letzte|vorige|vergangene) woche",
        14: "(?<!die )(?:nächste|kommende) woche|in der (?:nächsten|kommenden) woche",
        31: "diese[nm] monat|(?<!den )(?<!im )(?:letzten|vorigen|vergangenen) monat",
        62: "(?<!den )(?<!im )(?:nächsten|kommenden) monat",
    },
    "Greek": {
        2: "αύριο|χθες|χτες",
        7: "(?:αυτήν? την|περασμένη) εβδομάδα",
        14: "επόμενη εβδομάδα",
        31: "(?:αυτόν? τον?|περασμένο) μήνα",
        62: "επόμενο μήνα",
    },
    "Hungarian": {
        2: "holnap|tegnap",
        7: "(?:ezen a|múlt) héten",
        14: "jövő héten",
        31: "(?:ebben a|múlt) hónapban",
        62: "jövő hónapban",
    },
    "Indonesian": {
        2: "besok|kemarin",
        7: "minggu (?:ini|lalu)",
        14: "minggu depan",
        31: "bulan (?:ini|lalu)",
        62: "bulan depan",
    },
    "Italian": {
        2: f"(?:dopo)?domani|{_NOT_OF}ieri|stasera",  # "ieri" is Romanian too
        7: "(?:questa|scorsa) settimana|settimana scorsa",
        14: "prossima settimana|settimana prossima",
        31: "(?:questo|scorso) mese|mese scorso",
        62: "prossimo mese|mese prossimo",
    },
    "Polish": {
        2: _not_after("dobro svako vsako rano jedno cijelo celo")  # the Croatian morning
        + "jutro|wczoraj",
        7: "(?:tym|zeszłym|ubiegłym) tygodniu",
        14: "przyszłym tygodniu|przyszłego tygodnia",
        31: "(?:tym|zeszłym|ubiegłym) miesiącu",
        62: "przyszłym miesiącu|przyszłego miesiąca",
    },
    "Portuguese": {
        2: f"amanhã|{_NOT_OF}ontem",
        7: "[nd]es[ts]a semana|semana passada",
        14: "semana que vem",
        31: "[nd]?es[ts]e mês|mês passado",
        62: "próximo mês|mês que vem",
    },
    "Romanian": {
        2: "mâine",
        7: "săptămâna (?:aceasta|asta|trecută)",
        14: "săptămâna viitoare",
        31: "luna (?:aceasta|asta|trecută)",
        62: "luna viitoare",
    },
    "Russian and Ukrainian": {
        2: "(?:после)?завтра|вчера|[ву]чора",
        7: "(?:этой|прошлой) неделе|(?:цього|минулого) тижня",
        14: "(?:следующей|будущей) недел[еи]|наступного тижня",
        31: "(?:этом|прошлом) месяце|(?:цього|минулого) місяця",
        62: "следующем месяце|наступного місяця",
    },
    "Spanish": {
        2: f"{_MANANA}|{_NOT_OF}ayer|anoche",
        7: "esta semana|semana pasada",  # "esta semana" and "próxima semana" are Portuguese too
        14: "próxima semana|semana (?:próxima|que viene)",
        31: "este mes|mes pasado",
        62: "próximo mes|mes (?:próximo|que viene)",
    },
    "Turkish": {
        2: "yarın|yarına|dün",
        7: "(?:bu|geçen) hafta",
        14: "(?:gelecek|önümüzdeki) hafta|haftaya",
        31: "(?:bu|geçen) ay",
        62: "(?:gelecek|önümüzdeki) ay",
    },
    "Chinese, Japanese and Korean": {
        2: "明天|昨天|今晚|明日|昨日|今夜|내일|어제",
        7: "本周|这周|上周|今週|先週|이번 ?주(?![가-힣]{2})|지난주",
        14: "下周|来週|다음 ?주(?![가-힣]{2})",
        31: "本月|这个月|今月|이번 ?달",
        62: "下个月|来月|다음 ?달",
    },
}
# "Every", in each of them. Czech and Polish "jeden" is "one", so German needs its noun.
_HABIT = (
    r"\b(?:every|each|always|weekly|daily|monthly|každ\w+|vždy|hvert?|varje|all?tid|iedere"
    r"|elke (?:\w*dag|week|maand|morgen|ochtend)"
    r"|altijd|joka (?:päivä|viikko|aamu)|chaque|toujours|tou(?:te)?s les (?:jours|semaines|mois)"
    r"|jede[nrs]? (?:tag|morgen|woche|monat|\w+tag|mittwoch)|immer(?! noch)"
    r"|täglich|wöchentlich|κάθε|setiap"
    r"|minden (?:nap|héten)|ogni|si?empre|każd\w+|zawsze|cada|fiecare|кажд\w+|всегда|кожн\w+"
    r"|tod[oa]s l?[oa]s (?:d[ií]as|semanas|meses|mañanas)|her (?:gün|hafta|ay|sabah|zaman))\b"
)
_MENTIONED = r"`[^`]*`|\"[^\"]{0,25}\"|[“„][^”“]{0,25}[”“]|«[^»]{0,25}»"  # as words, not meant
# "Yesterday's build" is a new one each day, but "tomorrow's demo" happens once.
_OCCASION = (
    "release|launch|demo|meeting|call|freeze|deadline|deploy|rollout|migration|audit|outage"
    "|incident|decision|priority|focus|goal"
)
# A letter of a script that parts its words with spaces.
_LETTER = "0-9a-z_\u00c0-\u052f"


class Wording(NamedTuple):
    text: str
    start: int
    days: int


def lasts_for(sentence: str) -> int | None:
    """The days until a wording in the sentence, such as "this week", has passed, or None."""
    return min((wording.days for wording in wordings_in(sentence)), default=None)


@lru_cache(maxsize=4096)  # the web page reviews a project again after each answer
def wordings_in(sentence: str) -> Sequence[Wording]:
    """The wordings that mean one particular time. Code, short quotations and habits have none."""
    meant = re.sub(f"{_MENTIONED}|{_MORNING}", lambda found: " " * len(found[0]), sentence)
    meant = meant.replace("İ", "i").lower()  # a pattern that ignores case is far slower
    found = [
        Wording(
            sentence[it.start() : it.end()], it.start(), int(str(it.lastgroup).removeprefix("in"))
        )
        for it in _pattern().finditer(meant)
    ]
    return [] if found and re.search(_HABIT, meant) else found


@cache
def _pattern() -> re.Pattern[str]:
    tables = _LANGUAGES.values()
    groups = (
        f"(?P<in{days}>{'|'.join(table[days] for table in tables if days in table)})"
        for days in sorted({days for table in tables for days in table})
    )
    before = rf"(?<![{_LETTER}/.-])(?=\w)(?<!the )"  # "the next month" follows some other month
    after = rf"(?![{_LETTER}/-]|\.\w|['’]s (?!(?:\w+ )?(?:{_OCCASION})\b))"
    return re.compile(f"{before}(?:{'|'.join(groups)}){after}")
