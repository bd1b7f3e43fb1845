"""Serves a page's own files, and lets it load nothing else."""

from functools import partial
from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

# Not left to `mimetypes`, which on Windows takes whatever the registry says.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def page_routes(folder: Path) -> list[Route]:
    """`index.html` at the root, and the rest under `/page/`."""
    paths = {"/" if path.name == "index.html" else f"/page/{path.name}": path for path in folder.iterdir()}
    return [Route(address, partial(_file, path)) for address, path in paths.items() if path.suffix in _TYPES]


async def _file(path: Path, _: Request) -> Response:
    return FileResponse(path, headers=_HEADERS, media_type=_TYPES[path.suffix])
