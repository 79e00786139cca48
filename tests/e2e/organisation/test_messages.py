"""Checks the message that each service gets for one finding against its documented format."""

import base64
import hmac
import json
import re
from urllib.parse import parse_qs, urlsplit

import edits
import pytest
from function import drain, take_messages

from .sinks import HOOK, SIGNING_KEY

# A mention and a link in the markup of each chat.
BAIT = "<!channel> @everyone <users/all> <https://x.test|a> [b](https://x.test) ``` <a href=x>"


@pytest.fixture
def alert(world, deployment, hub, trail, request):
    edits.tag("Owner", BAIT)(hub.ec2, world.declare(hub, request.node.name))
    deployment.deliver(trail.take())
    (alert,) = deployment.alerts()
    assert alert["actual"] == BAIT
    return alert


def post_to(sinks, kind):
    (post,) = sinks.hooks[kind].take_posts()
    assert urlsplit(post.path).path == HOOK
    assert post.headers["Content-Type"] == "application/json"
    return post


def links(alert):
    return [alert["resource_url"], alert["event_url"]]


def test_slack(alert, sinks):
    message = post_to(sinks, "slack").json
    *sections, context = message["blocks"]
    assert {it["type"] for it in sections} == {"section"} and len(sections) < 50
    assert context["type"] == "context" and len(context["elements"]) <= 10
    texts = [it["text"] for it in sections] + context["elements"]
    assert all(it["type"] == "mrkdwn" and it["verbatim"] for it in texts)
    assert all(0 < len(it["text"]) <= 3000 for it in texts)
    whole = "\n".join([message["text"], *(it["text"] for it in texts)])
    assert alert["address"] in whole and "&lt;!channel&gt;" in whole
    assert [it.replace("&amp;", "&") for it in re.findall(r"<([^|>]*)", whole)] == links(alert)


def test_teams(alert, sinks):
    post = post_to(sinks, "teams")
    (attachment,) = post.json["attachments"]
    assert (post.json["type"], len(post.body) < 28_000) == ("message", True)
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    card = attachment["content"]
    assert (card["type"], card["version"]) == ("AdaptiveCard", "1.4")
    # Runs are not read as Markdown, and a mention needs an entity.
    assert {it["type"] for it in card["body"]} == {"RichTextBlock"}
    runs = [run for block in card["body"] for run in block["inlines"]]
    assert all(run["type"] == "TextRun" and run["text"] for run in runs)
    assert any(BAIT in run["text"] for run in runs) and "entities" not in card["msteams"]
    assert [(it["type"], it["url"]) for it in card["actions"]] == [
        ("Action.OpenUrl", url) for url in links(alert)
    ]


def test_google_chat(alert, sinks):
    post = post_to(sinks, "google_chat")
    # Mentions work only in `text`.
    assert (list(post.json), len(post.body) < 32_000) == (["cardsV2"], True)
    (section,) = post.json["cardsV2"][0]["card"]["sections"]
    *paragraphs, buttons = section["widgets"]
    html = "".join(it["textParagraph"]["text"] for it in paragraphs)
    assert alert["address"] in html and "&lt;users/all&gt;" in html
    assert set(re.findall(r"</?([^>]*)>", html)) <= {"b", "i", "br"}
    buttons = buttons["buttonList"]["buttons"]
    assert [it["onClick"]["openLink"]["url"] for it in buttons] == links(alert)


def test_discord(alert, sinks):
    post = post_to(sinks, "discord")
    assert parse_qs(urlsplit(post.path).query) == {"wait": ["true"]}
    assert post.json["allowed_mentions"] == {"parse": []} and "content" not in post.json
    (embed,) = post.json["embeds"]
    title, description, fields = embed["title"], embed["description"], embed["fields"]
    assert 0 < len(title) <= 256 and len(description) <= 4096 and len(fields) <= 25
    assert all(0 < len(it["name"]) <= 256 and 0 < len(it["value"]) <= 1024 for it in fields)
    whole = "\n".join([title, description, *(it["name"] + it["value"] for it in fields)])
    assert len(whole) <= 6000 and alert["address"] in whole and "@everyone" in whole
    outside_code = re.sub(r"```.*?```|`.*?`", "", whole, flags=re.DOTALL)
    assert re.findall(r"\]\((.*?)\)", outside_code) == links(alert)
    assert "@everyone" not in outside_code


def test_the_webhook_is_signed_as_standard_webhooks_has_it(alert, sinks):
    post = post_to(sinks, "webhook")
    assert post.json == alert
    signed = "{webhook-id}.{webhook-timestamp}.".format_map(post.headers).encode() + post.body
    signature = base64.b64encode(hmac.digest(SIGNING_KEY, signed, "sha256")).decode()
    assert post.headers["webhook-signature"] == f"v1,{signature}"
    # The Standard Webhooks libraries reject a timestamp that is five minutes off.
    assert abs(int(post.headers["webhook-timestamp"]) - post.time) < 300


@pytest.mark.parametrize("name", ["fifo", "fifo-topic"])
def test_fifo_groups_by_finding(alert, sinks, name):
    (message,) = take_messages(sinks.queues[name])
    body = json.loads(message["Body"])
    assert (json.loads(body["Message"]) if name == "fifo-topic" else body) == alert
    assert message["Attributes"]["MessageGroupId"] == alert["id"]
    assert re.fullmatch(r"[!-~]{1,128}", message["Attributes"]["MessageDeduplicationId"])


def test_sns(alert, sinks):
    (notification,) = map(json.loads, drain(sinks.queues["topic"]))
    assert json.loads(notification["Message"]) == alert
    assert re.fullmatch(r"[ -~]{1,99}", notification["Subject"])
    attributes = {name: it["Value"] for name, it in notification["MessageAttributes"].items()}
    assert attributes == {"severity": "low", "status": "open"}


def test_eventbridge(alert, sinks):
    (event,) = map(json.loads, drain(sinks.queues["bus"]))
    assert (event["source"], event["detail-type"]) == ("driftwire", "Drift Finding")
    assert event["detail"] == alert
