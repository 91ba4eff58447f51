"""Only its owner gets in, and a note's text stays text."""

import http.client
import http.server
import os
import socket
import subprocess
import sys
import threading
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from support.ui import click
from support.world import eventually

pytestmark = pytest.mark.ci


def ask(ui, path, method="GET", body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", ui.port)
    connection.request(method, path, body, {k.replace("_", "-"): v for k, v in headers.items()})
    answer = connection.getresponse()
    answer.text = answer.read().decode()
    connection.close()
    return answer


def cookie_of(ui):
    return ask(ui, ui.address.removeprefix(ui.origin)).headers["Set-Cookie"].partition(";")[0]


@pytest.fixture
def other_site():
    """A server on another port of this machine, whose pages say what they are asked to."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(server.html.encode())

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.html = [], ""
        server.origin = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def test_the_token_is_exchanged_for_a_cookie_that_scripts_cannot_read(shop, visit, browser):
    page = visit(shop)
    assert "token" not in page.url and page.evaluate("document.cookie") == ""
    (cookie,) = page.context.cookies()
    assert cookie["sameSite"] == "Strict" and cookie["value"] not in page.ui.address
    with browser.new_context() as stranger:
        other = stranger.new_page()
        for address in (page.url, f"{page.url}?token=wrong", f"{page.url}?token=é"):
            assert other.goto(address).status == 403
            assert "deploy" not in other.content() and "memsync ui" in other.content()


def test_each_guard_refuses(shop, serve):
    ui, earlier = serve(shop, "--no-open"), serve(shop, "--no-open")
    cookie, delete, before = cookie_of(ui), "/delete/shop/db.md", shop.files()
    stale = cookie.partition("=")[0] + "=" + cookie_of(earlier).partition("=")[2]
    for method, path, headers in (
        ("GET", "/", {}),
        ("GET", "/static/page.js", {}),
        ("GET", "/", {"Cookie": stale}),
        ("GET", f"/?{urlsplit(earlier.address).query}", {}),
        ("GET", "/", {"Cookie": cookie, "Host": f"example.com:{ui.port}"}),
        ("GET", f"/?{urlsplit(ui.address).query}", {"Host": f"example.com:{ui.port}"}),
        ("GET", "/", {"Cookie": cookie, "Origin": earlier.origin}),
        ("GET", "/", {"Cookie": cookie, "Sec_Fetch_Site": "same-site"}),
        ("POST", delete, {"Origin": ui.origin}),
        ("POST", delete, {"Cookie": cookie}),
        ("POST", delete, {"Cookie": cookie, "Origin": "null"}),
        ("POST", delete, {"Cookie": cookie, "Origin": earlier.origin}),
    ):
        assert ask(ui, path, method, **headers).status == 403, (method, path, headers)
    assert ask(ui, delete, Cookie=cookie).status == 405
    assert shop.files() == before
    done = ask(ui, delete, "POST", "back=//example.com/", Cookie=cookie, Origin=ui.origin)
    assert done.status == 303 and "db.md" not in shop.notes()
    refused = ask(ui, delete, "POST", "back=/%5Cexample.com/", Cookie=cookie, Origin=ui.origin)
    assert refused.headers["Location"].startswith("/example.com/")
    assert ask(ui, "/", Cookie=cookie).headers["Cache-Control"] == "no-store"


def test_another_site_in_the_same_browser_can_neither_change_nor_read(shop, visit, other_site):
    mine = visit(shop)
    target, before = mine.ui.origin, shop.files()
    other_site.html = (
        f'<form method="post" action="{target}/delete/shop/db.md"><button>Go</button></form>'
        f'<iframe src="{mine.url}"></iframe>'
    )
    page = mine.context.new_page()
    page.goto(other_site.origin)
    assert "deploy.md" not in page.frames[1].content()
    reading = "url => fetch(url, {credentials: 'include'}).then(it => it.text(), () => 'refused')"
    assert page.evaluate(reading, mine.url) == "refused"
    click(page, "Go", "button")
    expect(page.locator("body")).to_contain_text("did not come from this page")
    assert shop.files() == before


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid(), reason="it needs root on Linux")
def test_another_user_of_the_machine_is_refused_even_with_the_cookie(shop, serve):
    ui = serve(shop, "--no-open")
    request = f"GET / HTTP/1.0\r\nHost: 127.0.0.1:{ui.port}\r\nCookie: {cookie_of(ui)}\r\n\r\n"
    script = f'exec 3<>/dev/tcp/127.0.0.1/{ui.port}; printf %s "$0" >&3; cat <&3'
    own, other = (
        subprocess.run(["bash", "-c", script, request], user=user, cwd="/", capture_output=True)
        for user in (0, 65534)
    )
    assert b"deploy.md" in own.stdout
    assert b"belongs to another user" in other.stdout and b"deploy.md" not in other.stdout


def test_nothing_in_a_note_takes_effect_and_no_image_is_fetched(shop, visit, other_site):
    site = other_site.origin
    trap = f"<script>document.title=1</script><img src='{site}/a' onerror='document.title=1'>"
    text = (
        f"---\ndescription: {trap}\ntype: <i>x\n---\n{trap}\n\n![a chart]({site}/b)\n\n"
        "[run](javascript:document.title=1) [data](data:text/html,x) [[<i>x]] [far](//example.com)"
        f" [out]({site}/c)\n\n| a |\n|--:|\n| <i>b |\n\n```<i>\n{trap}\n```\n"
    )
    page = visit(shop.write("trap.md", text))
    note = page.url.rpartition("/")[2] + "/trap.md"
    views = [f"/{view}/{note}" for view in ("changes", "authors", "edit", "notes")]
    for address in (page.url, "/", "/timeline", "/search?q=onerror", "/review", *views):
        page.goto(address)
        assert "<script>" in page.text_content("main"), address
        expect(page.locator("main :is(img, script, i)")).to_have_count(0)
    expect(page.locator(".prose")).to_contain_text("image: a chart")
    expect(page.locator(".prose a")).to_have_text(["out"])
    expect(page.locator(".prose a")).to_have_attribute("rel", "noreferrer")
    assert other_site.asked == []


def test_the_policy_stops_what_might_get_past_the_escaping(shop, visit, other_site):
    mine = visit(shop)
    page = mine.context.new_page()
    page.goto(mine.url)
    refused = page.evaluate(
        """html => new Promise(done => {
            const found = [];
            addEventListener("securitypolicyviolation", event => {
                if (found.push(event.effectiveDirective) === 2) done(found.sort());
            });
            document.body.insertAdjacentHTML("beforeend", html);
        })""",
        f"<img src='{other_site.origin}/a' onerror='document.title=1'>",
    )
    assert refused == ["img-src", "script-src-attr"] and other_site.asked == []


def test_it_opens_the_browser_at_the_project_and_ends_with_ctrl_c(shop, serve, tmp_path):
    program = tmp_path / "browser"
    program.write_text('#!/bin/sh\necho "$1" > "$0.new" && mv "$0.new" "$0.opened"\n')
    program.chmod(0o700)
    ui = serve(shop, BROWSER=str(program))
    eventually(program.with_suffix(".opened").exists)
    assert program.with_suffix(".opened").read_text().strip() == ui.address
    assert ui.address.startswith(f"{ui.origin}/projects/shop-")
    assert ask(ui, "/").status == 403
    assert ui.close() == "Press Ctrl-C to stop.\n" and ui.process.returncode == 0
    with pytest.raises(ConnectionRefusedError):
        ask(ui, "/")


def test_a_port_in_use_a_missing_browser_and_ssh_each_get_a_line(shop, serve):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refused = shop.host.run("ui", "--port", port, check=False)
    assert refused.returncode == 1 and f"Port {port} is in use" in refused.text
    lines = serve(shop, BROWSER="false").process.stderr
    assert any("No browser was found" in lines.readline() for _ in range(2))
    ui = serve(shop, SSH_CONNECTION="192.0.2.1 50000 192.0.2.2 22")
    assert ask(ui, "/").status == 403
    assert f"ssh -N -L {ui.port}:127.0.0.1:{ui.port} " in ui.close()


def test_the_service_never_imports_the_page(shop):
    script = (
        "import sys, memsync_cli.app, memsync_cli.commands.run, memsync.service.process;"
        "print(*sys.modules)"
    )
    loaded = set(shop.host.run(script=script).text.split())
    assert "memsync.service.loop" in loaded
    assert loaded.isdisjoint({"memsync_cli.web", "starlette", "uvicorn", "jinja2", "markdown_it"})
