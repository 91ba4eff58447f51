import pytest
import snowballstemmer
import stopwordsiso

from memsync.search import analyser
from memsync.search.analyser import asked, fold, languages_in, words


@pytest.mark.parametrize(
    "forms",
    [
        "deploy deploys deployed deploying deployment",
        "cache caches cached caching",
        "migrate migrated migration migrations",
        "retry retries retried retrying",
        "commit commits committed",
    ],
)
def test_the_forms_of_a_word_are_asked_for_once(forms):
    assert len(asked(forms, frozenset())) == 1


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Die Rechnungen werden jeden Montag verschickt.", "german"),
        ("Резервную копию базы делаем каждую ночь.", "russian"),
        ("Os relatórios são enviados pela manhã.", "portuguese"),
        ("Yedekler her gece sunucuya kopyalanır.", "turkish"),
        ("Τα αντίγραφα γίνονται κάθε βράδυ.", "greek"),
        ("காப்புப்பிரதி இரவில் எடுக்கப்படும்", "tamil"),
    ],
)
def test_a_sentence_tells_its_language(text, language):
    assert language in languages_in(words(text))


@pytest.mark.parametrize("text", ["fix ci", "the die is cast in the war", "read the email design"])
def test_a_foreign_stop_word_in_english_is_kept(text):
    assert languages_in(words(text)) == frozenset()
    assert text.split()[-1] in [
        one.word.text for one in asked(text, frozenset({"czech", "german"}))
    ]


def test_every_stemmer_has_its_language_and_the_lists_are_the_package_s():
    older = {"porter", "dutch_porter"}
    assert {analyser.ENGLISH, *analyser.OTHERS} <= set(snowballstemmer.algorithms()) - older
    assert analyser.stop_words("czech") == set(map(fold, stopwordsiso.stopwords("cs")))
