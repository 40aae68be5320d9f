"""Serving the page on loopback, until Ctrl-C."""

import logging
import socket
import webbrowser
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from threading import Thread

import filelock
import uvicorn
from fastapi import FastAPI, Response
from nicegui import binding, ui

from spc.cli.lab.folder import OWN, Folder
from spc.cli.lab.guard import Guard
from spc.cli.lab.page.window import Window
from spc.cli.lab.state import Lab
from spc.errors import InputError, SpcError

_ICON = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 3 3"><path fill="#1f6feb"
d="M0 0h1v1H0zm2 0h1v1H2zM0 2h1v1H0zm2 0h1v1H2z"/><path fill="#ff8c1a" d="M1 1h1v1H1z"/></svg>"""
_RECONNECT_SECONDS = 30
"""A busy computer must not cost a tab what it was showing."""


def serve(path: Path, port: int, browser: bool) -> None:
    folder = Folder(path)
    with ExitStack() as stack:
        stack.enter_context(_lock(folder))
        listener = stack.enter_context(_listener(port))
        port = listener.getsockname()[1]
        guard = Guard(_application(stack.enter_context(closing(Lab(folder)))), port)
        address = f"http://127.0.0.1:{port}/?token="
        print(f"spc lab is serving {folder.root}. Ctrl-C ends it. Open\n{address}{guard.token}", flush=True)
        if browser:
            Thread(target=webbrowser.open, args=(address + guard.launch_token,), daemon=True).start()
        config = uvicorn.Config(guard, log_level="warning", proxy_headers=False, timeout_graceful_shutdown=2)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _lock(folder: Folder) -> filelock.AcquireReturnProxy:
    """Two pages on one folder could give its rig two jobs."""
    folder.path(OWN).mkdir(parents=True, exist_ok=True)
    try:
        return filelock.FileLock(folder.path(f"{OWN}/lock")).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(
            f"Another spc lab is serving {folder.root}. Open the address that it printed."
        ) from None


def _listener(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Leave out --port.") from error


def _application(lab: Lab) -> FastAPI:
    application = FastAPI(openapi_url=None)

    @application.get("/viewed/{key}")
    def viewed(key: str) -> Response:
        if (content := lab.decoding.viewed(key)) is None:
            return Response("It is no longer in memory. Choose the run again.", 404)
        return Response(content, media_type="application/json")

    @ui.page("/")
    def page() -> None:
        Window(lab)

    # The page shows these, and the terminal needs no traceback of them.
    logging.getLogger("nicegui").addFilter(lambda record: not isinstance(record.msg, SpcError | OSError))
    binding.MAX_PROPAGATION_TIME = 1.0  # Or every pause that decoding causes is reported.
    ui.run_with(
        application,
        title="spc lab",
        favicon=_ICON,
        dark=None,
        language="en-US",
        reconnect_timeout=_RECONNECT_SECONDS,
        tailwind=False,  # It would compile in the browser at every change to the page.
        gzip_middleware_factory=None,
        show_welcome_message=False,
    )
    return application
