"""Keep other sites out. Any page that the user has open can send requests to a loopback port."""

import re
from collections.abc import Awaitable, Callable

from fastapi import Request, Response
from fastapi.responses import JSONResponse

MAX_UPLOAD_BYTES = 25_000_000  # The page's longest take, 60 s, fits even at 192 kHz.
# Any port, so that `ssh -L` works. Another name is a site that has pointed itself at this machine.
LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]+)?")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; media-src 'self' blob:; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def refusal(status: int, message: str) -> Response:
    return JSONResponse({"error": message.encode(errors="replace").decode()}, status)


def _objection(request: Request) -> Response | None:
    headers = request.headers
    host = headers.get("host", "")
    if not LOOPBACK.fullmatch(host):
        return refusal(403, "the studio answers only at localhost or 127.0.0.1")
    if headers.get("origin") not in (None, f"http://{host}") or (
        # Embedding sends no Origin. A link to the page itself is harmless.
        headers.get("sec-fetch-site") in ("cross-site", "same-site") and request.url.path != "/"
    ):
        return refusal(403, "the studio answers only its own page")
    if "transfer-encoding" in headers:
        return refusal(411, "an upload must state its length")
    if int(headers.get("content-length", 0)) > MAX_UPLOAD_BYTES:
        return refusal(413, f"too large: the limit is {MAX_UPLOAD_BYTES // 10**6} MB a take")
    return None


async def guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
    response = _objection(request) or await proceed(request)
    response.headers.update(HEADERS)
    return response
