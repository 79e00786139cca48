"""From HTTP to an API call: which service and operation a request is for, and what it carries."""

import gzip
import re
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from botocore.awsrequest import HeadersDict
from botocore.loaders import Loader
from botocore.parsers import ResponseParserError, create_parser
from moto.core.model import OperationModel, ServiceModel
from moto.core.parse import PROTOCOL_PARSERS
from werkzeug.datastructures import Headers, MultiDict


@dataclass
class Request:
    method: str
    url: str
    headers: dict
    body: bytes

    def header(self, name):
        return Headers(self.headers).get(name, "")

    @property
    def signed_for(self):
        return self.scope[1]

    @property
    def region(self):
        return self.scope[0]

    @cached_property
    def scope(self):
        found = re.search(r"/([^/]+)/([^/]+)/aws4_request", self.header("Authorization"))
        return found.groups() if found else (None, None)

    @property
    def access_key(self):
        found = re.search(r"Credential=([^/]+)/", self.header("Authorization"))
        return found and found[1]

    @property
    def path(self):
        return urlsplit(self.url).path

    @cached_property
    def values(self):
        """The parameters in the query string or the form body."""
        is_form = self.header("Content-Type").startswith("application/x-www-form-urlencoded")
        text = self.body.decode() if is_form else urlsplit(self.url).query
        return MultiDict(parse_qsl(text, keep_blank_values=True))


@dataclass
class Reply:
    status: int
    headers: dict
    body: bytes


@dataclass
class Call:
    request: Request
    operation: OperationModel
    protocol: str
    path_values: dict

    @property
    def name(self):
        return self.operation.name

    @property
    def service(self):
        """The service's name in boto3."""
        return self.operation.service_model.service_name

    @cached_property
    def parameters(self):
        """The call's parameters, in the form that boto3 takes."""
        return PROTOCOL_PARSERS[self.protocol](self.operation).parse(
            {
                "body": self.request.body,
                "headers": Headers(self.request.headers),
                "url_params": self.path_values,
                "values": self.request.values,
            }
        )

    def result(self, reply):
        """The response, in the form that boto3 returns."""
        response = {
            "status_code": reply.status,
            "headers": HeadersDict(reply.headers),
            "body": reply.body,
            "context": {"operation_name": self.name},
        }
        return create_parser(self.protocol).parse(response, self.operation.output_shape)

    def error(self, reply):
        try:
            return self.result(reply)["Error"]["Code"] or "InternalFailure"
        except (ResponseParserError, KeyError):
            # The emulator answers an unsupported call with an HTML page.
            return "InternalFailure"


def identify(request):
    """The call, or None for a request that can only be a read."""
    return None if request.method in ("GET", "HEAD") else recognise(request)


def recognise(request):
    services = services_by_signing_name()[request.signed_for]
    if request.signed_for == "s3" and request.header("X-Amz-Account-Id"):
        # Any of S3 Control's paths would also pass for a bucket and a key.
        services = ["s3control"]
    for service in services:
        if call := as_rpc(request, model(service)) or as_rest(request, model(service)):
            return call
    raise LookupError(f"no operation of {request.signed_for} fits")


def as_rpc(request, service):
    metadata = service.metadata
    if request.header("Smithy-Protocol"):
        protocol, name, fits = "smithy-rpc-v2-cbor", request.path.rpartition("/")[2], True
    elif target := request.header("X-Amz-Target"):
        prefix, _, name = target.rpartition(".")
        protocol, fits = "json", metadata.get("targetPrefix", "").endswith(prefix.split(".")[-1])
    else:
        protocol, name = (
            "ec2" if service.protocol == "ec2" else "query",
            request.values.get("Action"),
        )
        fits = request.values.get("Version") == metadata["apiVersion"]
    if fits and name in service.operation_names:
        return Call(request, service.operation_model(name), protocol, {})
    return None


def as_rest(request, service):
    for operation, path, markers in routes(service):
        found = path.fullmatch(request.path)
        marked = all(request.values.get(key) == value for key, value in markers)
        if found and marked and operation.http["method"] == request.method:
            names = re.findall(r"\{([^}+]+)", operation.http["requestUri"])
            values = dict(zip(names, map(unquote, found.groups()), strict=True))
            return Call(request, operation, service.protocol, values)
    return None


@cache
def routes(service):
    """Each REST operation with its path and its fixed query values, the most specific first."""
    found = []
    for name in service.operation_names if service.protocol.startswith("rest") else []:
        operation = service.operation_model(name)
        path, _, query = operation.http["requestUri"].partition("?")
        pattern = re.sub(r"\{.*?\}", lambda it: "(.+)" if "+" in it[0] else "([^/]+)", path)
        markers = parse_qsl(query, keep_blank_values=True)
        found.append((operation, re.compile(pattern.rstrip("/") + "/?"), markers))
    return sorted(found, key=lambda it: (-len(it[2]), it[1].groups, it[0].deprecated))


@cache
def model(service):
    return ServiceModel(Loader().load_service_model(service, "service-2"), service)


@cache
def services_by_signing_name():
    """Reads only the head of each of botocore's models: loading them all takes ten seconds."""
    services = {}
    for path in sorted(Path(Loader.BUILTIN_DATA_PATH).glob("*/*/service-2.json.gz")):
        with gzip.open(path, "rt", encoding="utf-8") as file:
            head = dict(re.findall(r'"(signingName|endpointPrefix)": ?"(.*?)"', file.read(2000)))
        name = head.get("signingName") or head.get("endpointPrefix")
        services.setdefault(name, []).append(path.parts[-3])
    # RDS shares its name and version with DocumentDB and Neptune, and must come before them.
    return {name: sorted(all, key=lambda it: it != name) for name, all in services.items()}
