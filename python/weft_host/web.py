"""Sends the requests of urllib, requests and httpx where `urls` and the bindings say."""

from collections.abc import Mapping
from typing import Any

from weft_host.hooks import after_import
from weft_host.link import Json, WeftError, ask


def _route(url: str, method: str, headers: Mapping[str, Any]) -> Json:
    try:
        return ask("route", url=url, method=method, headers=dict(headers))
    except WeftError as error:
        if error.status == "denied":
            raise ConnectionError(str(error)) from None
        raise


def readdress(url: str, method: str, headers: Mapping[str, Any]) -> str:
    """Where an HTTP client must go instead."""
    found = _route(url, method, headers)
    if "url" in found:
        return str(found["url"])
    from weft_host import relay

    return relay.address_for(url, found.get("file"))


def find_source(url: str) -> str:
    """The same for a library that reads local files too."""
    return _route(url, "GET", {}).get("file") or readdress(url, "GET", {})


def _adapt_urllib(module: Any) -> None:
    original = module.OpenerDirector.open

    def open_routed(self: Any, fullurl: Any, data: Any = None, *more: Any, **named: Any) -> Any:
        request = module.Request(fullurl) if isinstance(fullurl, str) else fullurl
        if request.type in ("http", "https"):
            headers = dict(request.header_items())
            method = "POST" if data and not hasattr(request, "method") else request.get_method()
            address = readdress(request.full_url, method, headers)
            if address != request.full_url:
                request = module.Request(address, request.data, headers, method=method)
        return original(self, request, data, *more, **named)

    module.OpenerDirector.open = open_routed


def _adapt_requests(module: Any) -> None:
    original = module.HTTPAdapter.send

    def send(self: Any, request: Any, *more: Any, **named: Any) -> Any:
        routed = request.copy()
        routed.url = readdress(request.url, request.method, request.headers)
        if routed.url != request.url:
            named["proxies"] = None  # They were chosen for the other host.
        response = original(self, routed, *more, **named)
        response.url, response.request = request.url, request
        return response

    module.HTTPAdapter.send = send


def _adapt_httpx(module: Any) -> None:
    def adapt(transport: Any, name: str) -> None:
        original = getattr(transport, name)

        def handle(self: Any, request: Any) -> Any:
            address = readdress(str(request.url), request.method, request.headers)
            headers = {**request.headers, "host": module.URL(address).netloc.decode()}
            routed = module.Request(request.method, address, headers=headers, stream=request.stream)
            routed.extensions = request.extensions
            return original(self, routed)

        setattr(transport, name, handle)

    adapt(module.HTTPTransport, "handle_request")
    adapt(module.AsyncHTTPTransport, "handle_async_request")


def install() -> None:
    after_import("urllib.request", _adapt_urllib)
    after_import("requests.adapters", _adapt_requests)
    after_import("httpx", _adapt_httpx)
