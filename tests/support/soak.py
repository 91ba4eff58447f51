"""Three running services under racing writers, erasures, moves, ``kill -9`` and outages.

    PYTHONPATH=tests .venv/bin/python -m support.soak FACTS [path|ssh|encrypted]...

Every fact must end in every folder exactly once, with no disagreement, and no erased text anywhere.
"""

import contextlib
import itertools
import os
import random
import shutil
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from memsync.remote import keys
from support.remotes import Repository
from support.sshd import sshd
from support.world import World, eventually, git, traces

ORIGIN = "git@example.com:me/shop.git"
ERASED = "swordfish"
PER_NOTE = 100  # facts, before the writers move on
AT_A_TIME = 3  # notes that all machines write to at once


def soak(world, facts, seed=0, pause=0.1):
    """Returns the facts that some folder lacks or has twice, and whatever else is amiss."""
    notes = [f"note-{number}.md" for number in range(facts // PER_NOTE + AT_A_TIME)]
    first = world.host("laptop").checkout("shop", ORIGIN).fill(*notes)
    others = [world.host(name).checkout("shop", ORIGIN, clone=first) for name in ("desk", "server")]
    checkouts = [first, *(other.open() for other in others)]
    second, key = (
        Repository(world, "second"),
        ["--key-file", first.host.paths.key] if world.key else [],
    )
    for checkout in checkouts:
        checkout.host.run("sync")
        checkout.host.run("remote", "add", "second", second.url, "--for", "~/none", *key, "--yes")
    services = {checkout.host: checkout.host.start() for checkout in checkouts}
    written, numbers, done = [], iter(range(facts)), threading.Event()
    # Two writers on one machine could lose each other's facts with no help from memsync.
    turns = {checkout: threading.Lock() for checkout in checkouts}

    def write(checkout, how, chance):
        for number in numbers:
            time.sleep(chance.uniform(0, 2 * pause))
            fact = f"Fact {number} is from {checkout.host.name}."
            with turns[checkout]:
                how(checkout.folder / notes[number // PER_NOTE + chance.randrange(AT_A_TIME)], fact)
            written.append(fact)

    with ThreadPoolExecutor(8) as pool:
        erasing = pool.submit(_erase_and_move, checkouts, random.Random(seed), done)
        trouble = pool.submit(_make_trouble, world, services, random.Random(seed), done)
        writers = [
            pool.submit(write, checkout, how, random.Random(f"{seed} {at} {how.__name__}"))
            for at, checkout in enumerate(checkouts)
            for how in (_append, _read_and_rename)
        ]
        try:
            for writer in writers:
                writer.result()
        finally:
            done.set()
        trouble.result()
        print(erasing.result(), flush=True)

    def wrong():
        texts = (b"".join(checkout.files().values()).decode() for checkout in checkouts)
        counts = [Counter(text.splitlines()) for text in texts]
        found = {fact: [count[fact] for count in counts] for fact in written}
        amiss = {fact: times for fact, times in found.items() if set(times) != {1}}
        amiss |= {line: "a remark" for count in counts for line in count if "[!memsync]" in line}
        return amiss or dict.fromkeys(keeping_erased_text(), "has erased text")

    def keeping_erased_text():
        places = {host.name: host for host in services}
        with contextlib.suppress(FileNotFoundError, AssertionError):  # a service is at work
            texts = {name: traces(host) for name, host in places.items()}
            if world.ssh_command:  # a server keeps what is unreachable until it is told otherwise
                git(world.remote, "gc", "--prune=now")
            texts |= {"default": world.readable(), "second": world.readable(second.path)}
            return [place for place, text in texts.items() if ERASED in text]
        return ["a machine that never came to rest"]

    with contextlib.suppress(AssertionError):
        eventually(lambda: time.sleep(0.5) or not wrong(), 120)
    return wrong()


def _append(note, fact):
    with open(note, "a") as file:
        file.write(f"{fact}\n")


def _read_and_rename(note, fact):
    text = note.read_text()
    time.sleep(0.005)
    draft = note.with_name(f"{note.name}.tmp.1.{os.urandom(6).hex()}")
    draft.write_text(f"{text}{fact}\n")
    draft.rename(note)


def _erase_and_move(checkouts, chance, done):
    """Each command may find the remote away. The services then finish what it began."""
    homes, counts = itertools.cycle(["second", "default"]), Counter()
    while not counts["erasures"] or not done.wait(chance.uniform(1, 6)):
        checkout, name = chance.choice(checkouts), f"secret-{counts['erasures']}.md"
        checkout.write(name, f"The code is {ERASED}-{os.urandom(8).hex()}.\n")
        time.sleep(chance.uniform(0, 2))
        if chance.random() < 0.4:
            chance.choice(checkouts).host.run("home", "shop", next(homes), "--yes", check=False)
            counts["moves"] += 1
        said = checkout.host.run("forget", "shop", "--note", name, "--yes", check=False).text
        assert "Erased on this machine" in said, said
        counts["erasures"] += 1
    return dict(counts)


def _make_trouble(world, services, chance, done):
    while not done.wait(chance.uniform(1, 5)):
        if chance.random() < 0.7:
            host = chance.choice(list(services))
            services[host].kill()
            services[host].wait()
            services[host] = host.start()
        else:
            away = world.remote.rename(world.remote.with_name("away"))
            time.sleep(chance.uniform(0.2, 1.5))
            away.rename(world.remote)


def main(facts, *kinds):
    kinds, failed = kinds or ("path", "ssh", "encrypted"), False
    for kind in kinds:
        with tempfile.TemporaryDirectory() as directory, contextlib.ExitStack() as stack:
            world = World(directory)
            if kind == "ssh":
                server = stack.enter_context(sshd(world.directory / "sshd"))
                world.url, world.ssh_command = server.url(world.remote), server.ssh_command
            world.key = keys.generate() if kind == "encrypted" else None
            stack.callback(world.close)
            share = -(-int(facts) // len(kinds))
            wrong = soak(world, share, seed=random.randrange(1 << 32))
            first = dict(itertools.islice(wrong.items(), 20))
            print(f"{kind}: {share} facts, {len(wrong)} amiss", first or "", flush=True)
            if wrong:
                failed, kept = True, tempfile.mkdtemp(prefix="soak-")
                for log in world.directory.glob("*/service.log"):
                    shutil.copy(log, f"{kept}/{log.parent.name}.log")
                print(f"The services' logs are in {kept}")
    sys.exit(failed)


if __name__ == "__main__":
    main(*sys.argv[1:])
