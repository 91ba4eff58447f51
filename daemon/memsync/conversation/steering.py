"""Prompts that are about the conversation, and not about the project: "go with option 2"."""

from memsync.search.analyser import Asked, terms_of, words

_WORDS = {
    "english": """
        above actually agree ahead alright alternative answer apply approach back best better carry
        change choice choose continue correct earlier easier edit explain fine finish first fix good
        great hm hmm hold idea keep last later latter leave longer mean mind never next nice no nope
        number option original part perfect pick plan previous proceed redo repeat rest retry revert
        right second shorter simple simpler skip sorry sound start step stop suggestion summarize
        summary take third two three undo version wait work wrong yeah yep
    """,
    "czech": """
        druhou druhá krok možnost návrh počkej pokračuj poslední předchozí udělej varianta vezmi
        vrať vysvětli znovu zkus změna
    """,
    "french": "annule attends changement continue dernière étape modification précédente prends",
    "german": "änderung bitte letzte mach nimm nochmal rückgängig schritt variante vorschlag warte",
    "russian": "вариант возьми давай изменение отмени подожди последнее продолжай шаг",
    "spanish": "cambio continúa deshaz espera opción paso sigue último",
}
# Chinese, Japanese and Korean: a piece of one of these characters alone only steers.
_CHARACTERS = (
    "继续繼續続用选選择擇第一二三个個方案撤销銷回上次步修改刚才等再试試好吧就这样"
    "最後変更元戻待番目進계속진행두번째첫안옵션마지막변경취소되돌려잠깐다시줘"
)


def only_steers(about: list[Asked], languages: frozenset[str]) -> bool:
    """``languages`` are those of the notes, in which the prompt was stemmed."""
    text = " ".join(_WORDS[one] for one in _WORDS if one == "english" or one in languages)
    terms = {term for word in words(text) for term in terms_of(word, languages)}

    def steers(one: Asked) -> bool:
        if one.word.is_piece:
            return set(one.word.text) <= set(_CHARACTERS)
        return one.word.text.isdigit() or not terms.isdisjoint(one.terms)

    return all(map(steers, about))
