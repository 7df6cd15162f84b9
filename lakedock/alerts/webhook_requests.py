"""One delivery as an HTTP request, signed by the Standard Webhooks scheme."""

import asyncio
import base64
import hmac
import html
import json
import ssl
import time
from functools import cache
from typing import Any

import httpx
from pydantic_core import to_jsonable_python

from lakedock.alerts import feed, webhooks
from lakedock.alerts.wording import link_to
from lakedock.errors import UnavailableError
from registry_schema.webhooks import WebhookDelivery, WebhookFormat

TEST_TYPE = "webhook.test"
TIMEOUT_SECONDS = 20
_CONNECT_SECONDS = 5


def body_of(delivery: WebhookDelivery) -> dict[str, Any]:
    if delivery.event:
        return feed.body_of(delivery.event)
    return {
        "id": str(delivery.id),
        "type": TEST_TYPE,
        "timestamp": to_jsonable_python(delivery.created_at),
        "message": "This is a test from Lakedock.",
        "url": link_to(f"/admin/webhooks/{delivery.webhook_id}"),
        "data": {},
    }


def signed_request(delivery: WebhookDelivery) -> httpx.Request:
    body, webhook = body_of(delivery), delivery.webhook
    content = json.dumps(_for_slack(body) if webhook.format is WebhookFormat.SLACK else body)
    now = str(int(time.time()))
    key = base64.b64decode(webhooks.secret_of(webhook).removeprefix(webhooks.SECRET_PREFIX))
    signature = hmac.digest(key, f"{body['id']}.{now}.{content}".encode(), "sha256")
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "Lakedock",
        "webhook-id": body["id"],
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    return httpx.Request("POST", webhook.url, headers=headers, content=content)


def send(request: httpx.Request) -> int:
    """The status of the answer. Its body is never read, and a redirect is not followed."""
    addresses = webhooks.addresses_of(request.url)
    try:
        # httpx limits each read, and so would wait for ever on an answer that trickles in.
        return asyncio.run(asyncio.wait_for(_send(request, addresses), TIMEOUT_SECONDS))
    except TimeoutError:
        raise UnavailableError(f"No answer came in {TIMEOUT_SECONDS} seconds.") from None
    except (httpx.HTTPError, OSError) as error:
        raise UnavailableError("The connection ended without an HTTP answer.") from error


async def _send(request: httpx.Request, addresses: list[str]) -> int:
    # The request keeps its Host header and its TLS name, but goes to an address that was checked.
    request.extensions = {
        "sni_hostname": request.url.raw_host.decode(),
        "timeout": {"connect": _CONNECT_SECONDS},
    }
    async with httpx.AsyncHTTPTransport(verify=_tls()) as transport:
        for address in addresses:
            request.url = request.url.copy_with(host=address)
            try:
                return (await transport.handle_async_request(request)).status_code
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                reason = str(error) or "The connection timed out"
    raise UnavailableError(f"Could not connect. {reason}.")


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


def _for_slack(body: dict[str, Any]) -> dict[str, Any]:
    # Unescaped, a name such as <!channel> or @here would call everyone.
    text = html.escape(body["message"], quote=False).replace("@", "@\N{ZERO WIDTH SPACE}")
    parts: list[object] = [{"type": "plain_text", "text": text[:3000], "emoji": False}]
    if url := body["url"]:
        parts.append({"type": "mrkdwn", "text": f"<{url}|Open in Lakedock>"})
    return {
        "type": body["type"],
        "text": f"{text} {url}" if url else text,
        "mrkdwn": False,
        "unfurl_links": False,
        "blocks": [{"type": "section", "text": part} for part in parts],
    }
