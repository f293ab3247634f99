"""Serves a session's page on a socket."""

from __future__ import annotations

import socket
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Annotated

import uvicorn
from fastapi import FastAPI, Query, Response
from nicegui import ui

from planner.viewer.backdrop import Cutout, backdrop_png
from planner.viewer.guard import guarded
from planner.viewer.page import Page
from planner.viewer.session import Session

_Cells = Annotated[int, Query(ge=0)]


def serve(session: Session, listener: socket.socket, on_ready: Callable[[], None], on_stop: Callable[[], None]) -> None:
    """Runs until Ctrl-C or SIGTERM, and then passes that signal on. NiceGUI allows one call in a process."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        threading.Thread(target=on_ready, daemon=True).start()  # opening a browser can block until it is closed
        try:
            yield
        finally:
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
        png = backdrop_png(session.planning.answer.ground, cutout, shows_costs=costs, region=region)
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
        guarded(app), log_level="error", timeout_graceful_shutdown=2, ws_per_message_deflate=False
    )
    uvicorn.Server(settings).run([listener])
