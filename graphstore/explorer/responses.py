"""JSON responses and error handlers."""

from typing import Any

import orjson
from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from graphstore.errors import InputError, LexistackError, NotFoundError, UnknownWordError

_NON_WORD_PARAMETERS = ("space", "within", "absent_from")


def build_response(value: object, status: int = 200) -> Response:
    body = orjson.dumps(value, default=_encode_json_value, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, status, media_type="application/json")


def build_view(request: Request, record: Any, snippets: object) -> Response:
    """Respond with the named tuple `record`, its `notes` formatted, and the view's `snippets`."""
    notes = list(map(request.app.state.format_message, record.notes))
    return build_response(record._asdict() | {"notes": notes, "recipe": snippets})


def build_error(status: int, message: str, **details: object) -> Response:
    error = {"message": message, "parameter": None, "value": None, "suggestions": [], **details}
    return build_response({"error": error}, status)


def _encode_json_value(value: Any) -> object:
    # Users' own relationships may have properties of any of Neo4j's types.
    return value._asdict() if hasattr(value, "_asdict") else str(value)


def _handle_library_error(request: Request, error: LexistackError) -> Response:
    status = 400 if isinstance(error, InputError) else 503
    return build_error(status, request.app.state.format_message(str(error)))


def _handle_not_found(request: Request, error: NotFoundError) -> Response:
    message = str(error).rpartition(" Nearest: ")[0] if error.suggestions else str(error)
    is_word = isinstance(error, UnknownWordError)
    # A message quotes the bad value, and a client needs its parameter to offer the suggestions.
    quoted = [
        (message.index(repr(value)), (name in _NON_WORD_PARAMETERS) == is_word, name, value)
        for name, value in request.query_params.multi_items()
        if repr(value) in message
    ]
    name, value = min(quoted)[2:] if quoted else (None, None)
    message = request.app.state.format_message(message)
    return build_error(404, message, parameter=name, value=value, suggestions=error.suggestions)


def _handle_validation_error(request: Request, error: RequestValidationError) -> Response:
    first_error = error.errors()[0]
    name = next((part for part in first_error["loc"][1:] if isinstance(part, str)), None)
    reason = first_error["msg"].removeprefix("Value error, ")
    if name is None and first_error["type"] != "value_error":
        reason = "its body must be a JSON object, sent with Content-Type: application/json"
    # The name comes from the client: it may have any length and contain lone surrogates.
    name = name and name[:80].encode(errors="replace").decode()
    subject = f"The parameter {name!r}" if name else "The request"
    return build_error(400, f"{subject} cannot be used: {reason}.", parameter=name)


def _handle_http_error(request: Request, error: HTTPException) -> Response:
    route = request.scope["path"].removeprefix(request.app.state.prefix)
    message = f"{request.method} {route!r}: {error.detail}. /api/openapi.json lists the API."
    return build_error(error.status_code, message)


ERROR_HANDLERS: dict[Any, Any] = {
    NotFoundError: _handle_not_found,
    LexistackError: _handle_library_error,
    RequestValidationError: _handle_validation_error,
    HTTPException: _handle_http_error,
    Exception: lambda *_: build_error(500, "Internal error. See the explorer's standard error."),
}
