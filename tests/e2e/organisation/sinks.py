"""Receivers for alerts: one sink of every type with no route, and a queue for each route."""

import base64
import json

from function import drain
from servers import Webhook
from stack import client

CHATS = ("slack", "teams", "google_chat", "discord")
SIGNING_KEY = b"a key that only the two ends have"
# A webhook's address is its secret.
HOOK = "/hooks/an-address-that-stays-secret"


class Sinks:
    def __init__(self, routes):
        self.hooks = {kind: Webhook() for kind in (*CHATS, "webhook")}
        self.queues = {}
        self.settings = {
            f"a-{kind.replace('_', '-')}": {"type": kind, "target": self.keep_address(kind)}
            for kind in self.hooks
        }
        self.settings |= {
            "fifo": {"type": "sqs", "target": self.queue("fifo", ".fifo")},
            "topic": {"type": "sns", "target": self.topic("topic")},
            "fifo-topic": {"type": "sns", "target": self.topic("fifo-topic", ".fifo")},
            "bus": {"type": "eventbridge", "target": self.bus("bus")},
        }
        # This one is given by the module's variable for Slack, and so is named "slack".
        self.hooks["older_slack"] = Webhook()
        self.older_slack = self.keep_address("older_slack")
        self.routed = set(routes)
        for name, route in routes.items():
            self.settings[name] = {"type": "sqs", "target": self.queue(name), **route}
        self.names = {"sqs", "slack", *self.settings}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for hook in self.hooks.values():
            hook.__exit__()

    def keep_address(self, kind):
        """Returns a parameter's name, a parameter's ARN or a secret's ARN: sinks take all three."""
        url, name, ssm = self.hooks[kind].url + HOOK, f"/hooks/{kind}", client("ssm")
        if kind in ("webhook", "older_slack"):
            key = {"secret": "whsec_" + base64.b64encode(SIGNING_KEY).decode()}
            secret = {"url": url, **(key if kind == "webhook" else {})}
            secrets = client("secretsmanager")
            return secrets.create_secret(Name=kind, SecretString=json.dumps(secret))["ARN"]
        ssm.put_parameter(Name=name, Value=url, Type="SecureString")
        return ssm.get_parameter(Name=name)["Parameter"]["ARN"] if kind == "teams" else name

    def queue(self, name, suffix=""):
        attributes = {"FifoQueue": "true"} if suffix else {}
        made = client("sqs").create_queue(QueueName=name + suffix, Attributes=attributes)
        url = self.queues[name] = made["QueueUrl"]
        found = client("sqs").get_queue_attributes(QueueUrl=url, AttributeNames=["QueueArn"])
        return found["Attributes"]["QueueArn"]

    def topic(self, name, suffix=""):
        sns, attributes = client("sns"), {"FifoTopic": "true"} if suffix else {}
        arn = sns.create_topic(Name=name + suffix, Attributes=attributes)["TopicArn"]
        sns.subscribe(TopicArn=arn, Protocol="sqs", Endpoint=self.queue(name, suffix))
        return arn

    def bus(self, name):
        events, pattern = client("events"), json.dumps({"source": ["driftwire"]})
        arn = events.create_event_bus(Name=name)["EventBusArn"]
        events.put_rule(Name=name, EventBusName=name, EventPattern=pattern)
        target = {"Id": name, "Arn": self.queue(name)}
        events.put_targets(Rule=name, EventBusName=name, Targets=[target])
        return arn

    def take(self):
        """The bodies that have reached each hook and queue."""
        posts = {
            kind: [post.body.decode() for post in hook.take_posts()]
            for kind, hook in self.hooks.items()
        }
        return posts | {name: drain(url) for name, url in self.queues.items()}

    def counts(self):
        """Empties all sinks, and returns the number of messages in each one that has no route."""
        return {name: len(it) for name, it in self.take().items() if name not in self.routed}

    def reset(self):
        for hook in self.hooks.values():
            hook.down, hook.retry_after, hook.refused = False, None, []
        self.take()
