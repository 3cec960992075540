"""HTTP requests, and which redirects they follow."""

import ssl
import urllib.request
from typing import Any


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would send the credentials on to wherever it is told."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


class _WebRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would also follow one to an FTP server."""

    def redirect_request(self, *arguments: Any) -> urllib.request.Request | None:
        request = super().redirect_request(*arguments)
        return request if request and request.type in ("http", "https") else None


def redirected_opener() -> urllib.request.OpenerDirector:
    """For a request whose credentials, if any, are in an unredirected header."""
    return urllib.request.build_opener(_WebRedirects)


def opener(context: ssl.SSLContext | None = None) -> urllib.request.OpenerDirector:
    return urllib.request.build_opener(_NoRedirects, urllib.request.HTTPSHandler(context=context))
