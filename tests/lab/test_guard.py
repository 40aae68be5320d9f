import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

pytest.importorskip("nicegui", reason="NiceGUI is not installed; it is the extra [lab]")

from starlette.responses import PlainTextResponse

from spc.cli.lab.guard import Guard

HOST = "127.0.0.1:8123"


@pytest.fixture
def guard():
    return Guard(PlainTextResponse("inside"), 8123)


def ask(guard, query="", **given):
    """The status and headers of the answer. No socket is involved."""
    sent = []

    async def send(message):
        sent.append(message)

    headers = [
        (name.replace("_", "-").encode(), text.encode()) for name, text in ({"host": HOST} | given).items()
    ]
    scope = {"type": "http", "path": "/", "query_string": query.encode(), "headers": headers}
    # Playwright may be running a loop on this thread.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, guard(scope, None, send)).result()
    return sent[0]["status"], {name.decode(): text.decode() for name, text in sent[0]["headers"]}


def test_the_token_earns_a_cookie_that_scripts_and_other_sites_cannot_use(guard):
    status, headers = ask(guard, f"token={guard.token}")
    cookie, *flags = headers["set-cookie"].split("; ")
    assert status == 200 and {"HttpOnly", "SameSite=Strict"} <= set(flags)
    assert headers["x-frame-options"] == "DENY"
    assert ask(guard, cookie=cookie, origin=f"http://{HOST}", sec_fetch_site="same-origin")[0] == 200
    assert ask(guard, cookie=cookie, sec_fetch_site="same-site")[0] == 403


@pytest.mark.parametrize("query", ["", "token=", "token=0", "token=%C3%A9", "token=%FF"])
def test_no_other_token_or_cookie_will_do(guard, query):
    status, headers = ask(guard, query, cookie=query.replace("token", "spc-lab-8123"))
    assert status == 403 and "set-cookie" not in headers


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:8123"}, 200),
        ({"host": "example.test:8123"}, 403),
        ({"host": "127.0.0.1:8124"}, 403),
        ({"origin": "http://127.0.0.1:8124"}, 403),
        ({"origin": "null"}, 403),
        ({"content_length": str(256 << 20)}, 200),
        ({"content_length": str(257 << 20)}, 413),
        ({"transfer_encoding": "chunked"}, 411),
    ],
)
def test_the_token_is_not_enough(guard, headers, status):
    assert ask(guard, f"token={guard.token}", **headers)[0] == status


def test_the_token_on_the_browsers_command_line_works_once(guard):
    assert [ask(guard, f"token={guard.launch_token}")[0] for _ in range(2)] == [200, 403]
