"""A secret in a state or an event must not reach the table, the log or an alert."""

import base64
import gzip
import json
import re

import edits

from .sinks import HOOK, SIGNING_KEY
from .world import SECRET


def test_a_planted_secret_is_in_no_row_log_or_alert(world, deployment, hub, sinks, trail):
    state = json.dumps(hub.read("secrets"))
    assert all(f"{SECRET}-{it}" in state for it in ("tag", "variable", "parameter", "password"))
    assert f"{SECRET}-tag" in json.dumps(world.applied)

    new = f"{SECRET}-rotated"
    edits.tag("Token", new)(hub.ec2, world.secrets["aws_security_group.vault"])
    hub.by_hand("lambda").update_function_configuration(
        FunctionName="worker", Environment={"Variables": {"TOKEN": new}}
    )
    hub.by_hand("ssm").put_parameter(Name="/app/token", Value=new, Overwrite=True)
    hub.by_hand("rds").modify_db_instance(DBInstanceIdentifier="main", MasterUserPassword=new)
    _, function, parameter, database = records = trail.take()
    # CloudTrail masks these three, but driftwire must not depend on that.
    for part in "requestParameters", "responseElements":
        function[part]["environment"] = {"variables": {"TOKEN": new}}
    parameter["requestParameters"]["value"] = new
    database["requestParameters"]["masterUserPassword"] = new
    deployment.deliver(records)
    # A message that cannot be read is not quoted either.
    broken = {"messageId": "broken", "body": json.dumps({"detail": parameter})[:-2]}
    assert deployment.function.invoke({"Records": [broken]})["batchItemFailures"]
    deployment.tick()

    alerts = deployment.alerts()
    assert {alert["address"] for alert in alerts} == {
        "aws_security_group.vault",
        "aws_lambda_function.worker",
        "aws_ssm_parameter.token",
        "aws_db_instance.main",
    }
    places = {
        "table": deployment.ledger.text(),
        "log": deployment.log_lines(),
        "alert queue": alerts,
        **sinks.take(),
        "environment": deployment.configuration,
    }
    assert "aws_ssm_parameter.token" in places["table"]
    secrets = SECRET, HOOK, base64.b64encode(SIGNING_KEY).decode()
    assert [(name, it) for name, kept in places.items() for it in secrets if it in str(kept)] == []

    # Nor was it in a row that has since been overwritten.
    sent = [it.request.body for it in deployment.gateway.passages]
    zipped = re.findall(rb'"B": ?"(.*?)"', b"".join(sent))
    sent += [gzip.decompress(base64.b64decode(it)) for it in zipped]
    assert [body for body in sent if SECRET.encode() in body] == []
