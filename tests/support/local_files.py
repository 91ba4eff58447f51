"""The local files of a checkout."""

LOCAL = "CLAUDE.local.md"
AGENT = ".claude/agent-memory-local/reviewer/MEMORY.md"


def ignore(checkout):
    (checkout.path / ".git/info").mkdir(exist_ok=True)
    (checkout.path / ".git/info/exclude").write_text(f"{LOCAL}\n.claude/agent-memory-local/\n")
    return checkout


def put(checkout, name, text):
    (checkout.path / name).parent.mkdir(parents=True, exist_ok=True)
    (checkout.path / name).write_text(text)
    return checkout


def local(checkout):
    """By name, the text of every file outside the git directory."""
    files = (path.relative_to(checkout.path) for path in checkout.path.rglob("*") if path.is_file())
    return {
        str(name): (checkout.path / name).read_text() for name in files if name.parts[0] != ".git"
    }
