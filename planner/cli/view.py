"""`planner view`"""

from __future__ import annotations

import os
import socket
import webbrowser
from argparse import Namespace
from importlib.util import find_spec

from planner.base.errors import InputError
from planner.cli.console import DONE, say, show
from planner.cli.inputs import read_config
from planner.viewer.session import Session

_LOOPBACK = "127.0.0.1"
_LAST_PORT = 65_535


def run(args: Namespace) -> int:
    if find_spec("nicegui") is None:
        raise InputError("the viewer needs the extra 'view'; in the planner's checkout, run: pip install \".[view]\"")
    if args.site is not None and not (args.site and os.path.isdir(os.path.dirname(os.path.realpath(args.site)))):
        raise InputError(f"{args.site}: its folder does not exist")
    with _listen(args.port) as listener:
        session = Session(args.map, read_config(args), args.site, args.keepout)
        address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/"
        from planner.viewer.server import serve

        def announce() -> None:
            say(f"the viewer is at {address} until Ctrl-C")
            if not args.no_browser:
                webbrowser.open(address)

        serve(session, listener, announce, lambda: _show_unsaved_site(session))
    return DONE


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= _LAST_PORT:
        raise InputError(f"--port must be from 0 to {_LAST_PORT}, not {port}")
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        why = os.strerror(error.errno or 0).lower()
        raise InputError(f"port {port}: {why}; give another --port, or leave it out for any free one") from None


def _show_unsaved_site(session: Session) -> None:
    if session.has_unsaved_site:
        say("the site has unsaved changes, which the next start offers back; here it is with them")
        show(session.site_file.text(session.draft.parts).content.decode(errors="replace"))
