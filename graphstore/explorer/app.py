"""The FastAPI application: its routes and access control."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version
from pathlib import Path
from secrets import compare_digest

from fastapi import FastAPI, Request, Response
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from graphstore.explorer import lookups, views
from graphstore.explorer.cache_warmup import CacheWarmer
from graphstore.explorer.responses import ERROR_HANDLERS, build_error
from graphstore.explorer.schemas import MAX_BODY_BYTES
from graphstore.store import WordStore

# Any other Host header may come from a DNS rebinding attack.
_LOCAL_HOSTS = ("127.0.0.1", "localhost", "[::1]")
_SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def create_app(
    store: WordStore, warmer: CacheWarmer, token: str, format_message: Callable[[str], str]
) -> FastAPI:
    """Create the application, with every route under `/{token}/`."""
    app = FastAPI(
        title="Lexistack",
        version=version("lexistack"),
        openapi_url="/api/openapi.json",
        # These pages load their scripts from the internet.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers=ERROR_HANDLERS,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.store, app.state.warmer = store, warmer
    app.state.prefix, app.state.format_message = f"/{token}", format_message
    app.include_router(lookups.router, prefix="/api")
    app.include_router(views.router, prefix="/api")
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True))
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=MAX_BODY_BYTES)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=_LOCAL_HOSTS)
    app.middleware("http")(_authorize_request)
    return app


async def _authorize_request(
    request: Request, call_next: Callable[[Request], Awaitable[Response]]
) -> Response:
    request.scope["root_path"] = request.app.state.prefix
    prefix = request.app.state.prefix.encode()
    path = request.scope["path"].encode(errors="replace")
    request_prefix, route = path[: len(prefix)], path[len(prefix) :]
    is_api = route.startswith(b"/api/")
    if not compare_digest(request_prefix, prefix) or route[:1] not in (b"", b"/"):
        message = "The URL lacks this explorer's token. Use the full URL; each run has a new one."
        response = build_error(403, message)
    elif not route:
        # The page's links are relative.
        response = RedirectResponse(f"{prefix.decode()}/")
    elif is_api and request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
        # Another origin cannot read the response, but could time it or load the machine.
        response = build_error(403, "The API rejects cross-site requests.")
    else:
        response = await call_next(request)
    # Convert the plain-text errors of the two framework middlewares to JSON.
    if response.status_code == 413:
        response = build_error(413, f"The body exceeds {MAX_BODY_BYTES:,} bytes. Split the batch.")
    elif response.status_code == 400 and response.headers["content-type"] != "application/json":
        response = build_error(400, f"The Host header must be one of {', '.join(_LOCAL_HOSTS)}.")
    response.headers.update(_SECURITY_HEADERS)
    response.headers["Cache-Control"] = "no-store" if is_api else "no-cache"
    return response
