import shutil
import time

import pytest

QUESTION = "when do deploys go out?"
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def test_a_note_comes_with_its_name_its_age_and_the_passage_that_fits(talk, shop):
    filler = "Nothing of interest is said in this paragraph, which only goes on and on.\n\n"
    text = f"{filler * 9}The ledger is reconciled against Stripe payouts.\n\n{filler * 9}"
    shop.write("money.md", text, mtime=time.time() - 3.5 * 86_400)
    said = talk(shop).say("how do we reconcile the payout ledger?")
    assert "> money.md (3 days old, from laptop): The ledger is reconciled against Stripe" in said
    assert "deploys.md" not in said


@pytest.mark.ci
@pytest.mark.parametrize("prompt", ["", "thanks!", "add a test for the parser", '" OR * \0 \ud800'])
def test_nothing_is_shown_when_nothing_fits(talk, shop, prompt):
    assert talk(shop).say(prompt) == ""


def test_a_note_is_shown_once_until_the_conversation_is_compacted(talk, shop):
    conversation = talk(shop)
    conversation.start()
    assert "deploys.md" in conversation.say(QUESTION)
    assert conversation.say(QUESTION) == ""
    assert "deploys.md" in talk(shop).say(QUESTION)
    conversation.send("SessionEnd")
    conversation.start("resume")
    assert conversation.say(QUESTION) == ""
    conversation.start("compact")
    assert "deploys.md" in conversation.say(QUESTION)


def test_at_most_three_notes_are_shown_in_under_1500_characters(talk, shop):
    for number in range(40):
        words = "kafka consumer offsets rewind " if number < 4 else "other matters "
        shop.write(f"{number}-{'long-name-' * 20}.md", words * 100)
    said = talk(shop).say("rewind the kafka consumer offsets")
    assert said.count("\n> ") == 3
    assert len(said) < 1500


@pytest.mark.parametrize(
    "text", ["---\nexpires: 2001-01-01\n---\nDeploys go out.\n", f"Deploys go out with {TOKEN}\n"]
)
def test_an_expired_or_held_note_is_never_shown(talk, shop, text):
    assert "deploys.md" in talk(shop).say(QUESTION)
    shop.write("deploys.md", text)
    assert talk(shop).say(QUESTION) == ""
    assert not any(
        TOKEN.lower().encode()[4:] in file.read_bytes().lower()
        for file in shop.host.paths.derived.iterdir()
    )


def test_recall_follows_the_disk(talk, shop):
    assert "Thursday" in talk(shop).say(QUESTION)
    (shop.folder / "deploys.md").write_bytes("Deploys go out on Monday.\r\n".encode("utf-16"))
    assert "Monday" in talk(shop).say(QUESTION)
    shop.delete("deploys.md")
    assert talk(shop).say(QUESTION) == ""
    shop.write("ops/deploys.md", "Deploys go out daily.\n")
    assert "ops/deploys.md" in talk(shop).say(QUESTION)


def test_a_symlink_or_the_shared_area_is_not_recalled(talk, shop):
    (shop.folder / "deploys.md").rename(shop.path / "outside.md")
    (shop.folder / "deploys.md").symlink_to(shop.path / "outside.md")
    shop.write("team/deploys.md", "Deploys go out daily.\n")
    assert talk(shop).say(QUESTION) == ""


def test_a_setting_turns_recall_off_at_once(talk, shop):
    assert talk(shop).say(QUESTION)
    shop.host.configure(recall=False)
    assert talk(shop).say(QUESTION) == ""


def test_damaged_or_deleted_caches_are_made_again(talk, shop):
    conversation = talk(shop)
    conversation.start()
    for file in shop.host.paths.derived.iterdir():
        file.write_bytes(b"rubbish" * 100)
    assert "deploys.md" in conversation.say(QUESTION)
    shutil.rmtree(shop.host.paths.derived)
    assert conversation.say(QUESTION) == ""  # what it was told is no part of the cache
    assert "deploys.md" in talk(shop).say(QUESTION)


@pytest.mark.ci
@pytest.mark.parametrize(
    ("note", "prompt"),
    [
        ("Žluťoučký kůň úpěl ďábelské ódy.", "proc zlutoucky kun upel?"),
        ("Migrace databáze se pouští po záloze.", "Udělej migraci a zálohu."),
        ("Резервную копию базы делаем каждую ночь.", "когда делается резервная копия?"),
        ("Las facturas se redondean a dos decimales.", "¿cómo redondeamos una factura?"),
        ("Les sauvegardes sont chiffrées chaque nuit.", "comment chiffrer la sauvegarde ?"),
        ("Die Rechnungen werden jeden Montag verschickt.", "wann verschicken wir die Rechnung?"),
        ("Kopie zapasowe bazy są tworzone w nocy.", "kiedy jest kopia zapasowa?"),
        ("Varmuuskopiot tallennetaan joka yö palvelimelle.", "missä on palvelimen varmuuskopio?"),
        ("数据库迁移必须在周四进行。", "什么时候做数据库迁移"),
        ("生产环境每周四下午部署。", "我们什么时候部署？"),
        ("本番サーバーへのデプロイは木曜日に行います。", "いつデプロイすればいいですか？"),
        ("배포는 목요일에만 진행한다.", "목요일 배포를 진행할까?"),
        ("배포는 목요일에만 진행한다.", "언제 배포해요?"),
        ("The offices are in Łódź and Tromsø.", "lodz tromso"),
        ("The importer is running nightly.", "run nightly"),
        ("Die Ziel-Architektur steht im Wiki.", "Zielarchitektur"),
        ("Die Zielarchitektur steht im Wiki.", "Ziel-Architektur"),
        ("每个因子都有自己的状态转移矩阵。", "因子状态转移"),
    ],
)
def test_a_note_is_found_in_the_user_s_language_by_recall_and_by_search(talk, shop, note, prompt):
    assert note in talk(shop.write("n.md", note)).say(prompt)
    first = shop.host.json("search", prompt, "--any")[0]
    assert first["note"] == "n.md"


@pytest.mark.ci
@pytest.mark.parametrize(
    ("note", "prompt"),
    [
        ("The offsets option: go with 2 consumers.", "go with option 2"),
        (
            "To undo the last change of the schema, wait for a lock.",
            "hm wait, undo the last change",
        ),
        ("The first step is to fix the version.", "ok, continue with the first step"),
        (
            "Wir liefern nicht aus, wenn die Tests noch rot sind, und das gilt auch für Hotfixes.",
            "kannst du das auch noch für die Startseite machen?",
        ),
        ("To se dělá jen když je to ještě potřeba.", "a je to ještě tak, když se zeptám?"),
        ("第二个方案是继续用缓存。", "继续用第二个方案"),
        ("Die letzte Änderung wird nie rückgängig gemacht.", "mach die letzte Änderung rückgängig"),
        ("我们可以在这个时候部署。", "我们可以看看这个吗？"),
        ("デプロイはしないでください。", "それはしないでください"),
    ],
)
def test_words_that_say_nothing_of_the_project_recall_nothing(talk, shop, note, prompt):
    assert talk(shop.write("n.md", note)).say(prompt) == ""


@pytest.mark.ci
@pytest.mark.parametrize("prompt", ["cut a patch release", "vydej opravnou verzi"])
def test_when_counts_like_the_description(talk, shop, prompt):
    when = "when: cutting a release; když se vydává opravná verze"
    shop.write("bot.md", f"---\nmetadata:\n  {when}\n---\nFetch first: a bot owns main.\n")
    shop.write("other.md", "Intro.\n\nWe cut costs. A release party. Opravná hala, verze ne.\n")
    assert "bot.md" in talk(shop).say(prompt).split("\n")[1]
    assert shop.host.json("search", prompt, "--any")[0]["note"] == "bot.md"
    assert "`when:`" in talk(shop).start()


@pytest.mark.parametrize("tag", ["task-notification", 'teammate-message from="a"'])
def test_a_machine_s_message_is_no_prompt(talk, shop, tag):
    conversation = talk(shop)
    conversation.say("the boss wants Monday")
    assert conversation.say(f"<{tag}>\n{QUESTION}") == ""
    conversation.write("deploys.md", "Deploys go out on Monday.\n")
    said = shop.host.run("log", "deploys", cwd=shop.path).text
    assert "the boss wants Monday" in said and tag[:8] not in said
    assert "deploys.md" in conversation.say(f"<deploy-button> {QUESTION} On Monday?")


@pytest.mark.ci
@pytest.mark.parametrize("others", [0, 3, 6, 300])
def test_two_notes_on_one_subject_are_found_in_a_folder_of_any_size(talk, shop, others):
    shop.delete("invoices.md", "deploys.md")
    header = "---\ndescription: {}\n---\n".format
    shop.write("calendar.md", header("The week") + "Deploys go out on Thursday.\n")
    shop.write("undo.md", header("Going back") + "A bad deploy is rolled back with make undo.\n")
    for number in range(others):
        shop.write(f"{number}.md", f"Matter number {number} is settled.\n")
    assert "Deploys go out on Thursday" in talk(shop).say(QUESTION)


def test_a_numbered_copy_with_the_same_name_is_a_conflict_copy(talk, shop):
    text = "---\nname: {}\n---\nDeploys go out on {}.\n".format
    shop.write("deploys.md", text("deploys", "Thursday"))
    shop.write("deploys 2.md", text("deploys", "Friday"))
    shop.write("deploys 3.md", text("staging", "Monday"))
    said = talk(shop).say(QUESTION)
    assert "Thursday" in said and "Monday" in said and "Friday" not in said
    (found,) = shop.host.json("review", "--kind", "conflict_copy")
    assert (found["note"], found["others"]) == ("deploys 2.md", ["deploys.md"])
