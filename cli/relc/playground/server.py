"""Serves the page, and of Gradio's many routes only those that it needs."""

import json
import logging
import os
import re
import socket
import tempfile
from collections.abc import Awaitable, Callable
from typing import Any

import gradio
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware

from datagen.core.errors import RelcError
from datagen.store.dataset import Dataset
from relc.playground.models import Models
from relc.playground.page import page
from relc.playground.tabs.picture import MOST_MEGABYTES
from relc_assets import ASSETS

# Among those left out are the routes that serve files and that fetch from other hosts.
_CALLS = ("/gradio_api/queue/join", "/gradio_api/run/predict")
_ROUTES = re.compile(
    r"/|/config|/theme\.css|/manifest\.json|/favicon\.ico|/(assets|static|svelte)/.+"
    r"|/gradio_api/(info|app_id|upload|upload_progress|run/predict|queue/join|queue/data|heartbeat/[\w-]+)"
)
_MOST_REQUEST_BYTES = 1_000_000
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
_LOCAL_NAMES = ["127.0.0.1", "localhost"]


def serve(models: Models, data: Dataset | None, host: str, port: int, announce: Callable[[str], None]) -> None:
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        raise RelcError(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port or --host.") from None
    with listener, tempfile.TemporaryDirectory(prefix="relc-") as uploads:
        os.environ["GRADIO_TEMP_DIR"] = os.path.realpath(uploads)
        app = _app(page(models, data))
        if host in _LOCAL_NAMES:  # Or another site could point a name of its own at this machine.
            app.add_middleware(TrustedHostMiddleware, allowed_hosts=_LOCAL_NAMES)
        announce(f"http://{host}:{listener.getsockname()[1]}")
        server = uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=1))
        # Requests that Ctrl-C cuts short are no errors.
        logging.getLogger("uvicorn.error").addFilter(lambda _: not server.should_exit)
        server.run([listener])


def _app(blocks: gradio.Blocks) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.middleware("http")(_gate)
    return gradio.mount_gradio_app(
        app,
        blocks,
        "/",
        max_file_size=MOST_MEGABYTES * 2**20,  # The unit of Gradio's message.
        theme=gradio.themes.Default(font=["system-ui", "sans-serif"], font_mono=["monospace"]),
        css_paths=ASSETS / "playground" / "style.css",
        footer_links=[],
        run_history=False,
        show_error=False,
        ssr_mode=False,
        mcp_server=False,
    )


async def _gate(request: Request, onward: Callable[[Request], Awaitable[Response]]) -> Response:
    if not _ROUTES.fullmatch(request.scope["path"]):
        return Response("There is no such page.", 404)
    if request.scope["path"] in _CALLS:
        if int(request.headers.get("content-length", _MOST_REQUEST_BYTES + 1)) > _MOST_REQUEST_BYTES:
            return Response("The request is too long.", 413)
        try:
            json.loads(await request.body(), object_hook=_require_uploaded)
        except (ValueError, RecursionError):
            return Response("The request is not JSON, or names a file that was not uploaded.", 400)
    response = await onward(request)
    response.headers["Content-Security-Policy"] = _POLICY
    return response


def _require_uploaded(entry: dict[str, Any]) -> dict[str, Any]:
    """Gradio would download a file whose path is an address."""
    if "path" in entry and not str(entry["path"]).startswith(os.environ["GRADIO_TEMP_DIR"]):
        raise ValueError(entry["path"])
    return entry
