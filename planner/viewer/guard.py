"""Keeps other web sites away from the viewer, which they could otherwise reach through the user's browser."""

from __future__ import annotations

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

# Any port will do, because an SSH tunnel may change it. It is the name that a rebinding attack cannot forge.
_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?", re.IGNORECASE)
# NiceGUI starts from an inline script, and Vue compiles its templates with eval.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


def guarded(app: ASGIApp) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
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

    return serve


def _is_own(headers: Headers) -> bool:
    host = headers.get("host", "")
    # A picture or script that another site embeds is fetched without an Origin. A link to the page is harmless.
    is_embedded = (
        headers.get("sec-fetch-site") in ("cross-site", "same-site") and headers.get("sec-fetch-dest") != "document"
    )
    return (
        bool(_LOOPBACK_HOST.fullmatch(host)) and headers.get("origin") in (None, f"http://{host}") and not is_embedded
    )
