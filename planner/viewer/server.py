"""Serves a session's page on a socket, to no other origin than its own."""

from __future__ import annotations

import asyncio
import re
import socket
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from types import FrameType
from typing import Annotated

import uvicorn
from fastapi import FastAPI, Query, Response
from nicegui import ui
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from planner.background import preparing
from planner.viewer.backdrop import Cutout, backdrop_png
from planner.viewer.page import Page
from planner.viewer.session import Session

_SYNC_SECONDS = 0.25
_Cells = Annotated[int, Query(ge=0)]

# Any port will do, because an SSH tunnel may change it. It is the name that a rebinding attack cannot forge.
_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)
# NiceGUI starts from an inline script, and Vue compiles its templates with eval.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


def serve(session: Session, listener: socket.socket, on_ready: Callable[[], None], on_stop: Callable[[], None]) -> None:
    """Runs until Ctrl-C or SIGTERM, and then passes that signal on. NiceGUI allows one call in a process."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        threading.Thread(target=on_ready, daemon=True).start()  # opening a browser can block until it is closed
        syncing = asyncio.create_task(_sync_with_disk(session))
        try:
            yield
        finally:
            syncing.cancel()
            session.sync_with_disk()
            on_stop()

    app = FastAPI(lifespan=lifespan, openapi_url=None)

    @app.get("/backdrop.png")
    def backdrop(
        bottom: _Cells, top: _Cells, left: _Cells, right: _Cells, step: _Cells, costs: bool, region: int
    ) -> Response:
        rows, columns = session.map.data.shape
        if not (bottom < top <= rows and left < right <= columns and 0 < step <= max(rows, columns)):
            return Response(status_code=404)
        cutout = Cutout(bottom, top, left, right, step)
        png = backdrop_png(session.planning.result.setup, cutout, shows_costs=costs, region=region)
        return Response(png, media_type="image/png", headers={"Cache-Control": "no-store"})

    @ui.page("/", response_timeout=30)
    def page() -> None:
        Page(session)

    ui.run_with(
        app,
        title="planner view",
        tailwind=False,
        show_welcome_message=False,
        binding_refresh_interval=None,
        reconnect_timeout=30,  # also sets how long a busy machine may leave a ping unanswered
    )
    settings = uvicorn.Config(
        _guarded(app), log_level="error", timeout_graceful_shutdown=2, ws_per_message_deflate=False
    )
    with preparing(lambda: [session.planning.result.setup.planner]):
        _Server(settings).run([listener])


class _Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """A second Ctrl-C would skip the shutdown, which takes only a moment and keeps the unsaved work."""
        if not self.should_exit:
            super().handle_exit(sig, frame)


async def _sync_with_disk(session: Session) -> None:
    while True:
        session.sync_with_disk()
        await asyncio.sleep(_SYNC_SECONDS)


def _guarded(app: ASGIApp) -> ASGIApp:
    """Refuses other web sites, which could otherwise reach the viewer through the user's browser."""

    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = _POLICY
            await send(message)

        if scope["type"] == "lifespan" or _is_own(Headers(scope=scope)):
            await app(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await PlainTextResponse("The viewer answers only its own page, on 127.0.0.1.", 403)(scope, receive, send)

    return handle


def _is_own(headers: Headers) -> bool:
    host = headers.get("host", "")
    # A picture or script that another site embeds is fetched without an Origin. A link to the page is harmless.
    is_embedded = (
        headers.get("sec-fetch-site") in ("cross-site", "same-site") and headers.get("sec-fetch-dest") != "document"
    )
    return (
        bool(_LOOPBACK_HOST.fullmatch(host)) and headers.get("origin") in (None, f"http://{host}") and not is_embedded
    )
