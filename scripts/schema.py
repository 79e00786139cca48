"""Prints src/catalog/schema.tsv: how the provider uses each argument of the catalogued types.

With `--json`, it prints the whole schema of every type instead.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PROVIDER = "hashicorp/aws"
SRC = Path(__file__).resolve().parent.parent / "src"
# The modules whose source names resource types and their nested arguments.
MODULES = ["catalog", "remedy"]
# The parts of them that are about every type, and ask the provider itself for its schema.
ABOUT_EVERY_TYPE = ["catalog/provider_calls.rs", "catalog/fallback"]
# The names in that source which are not resource types.
DATA_SOURCES = {"aws_caller_identity"}


def provider_schema() -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        configuration = {"terraform": {"required_providers": {"aws": {"source": PROVIDER}}}}
        Path(folder, "main.tf.json").write_text(json.dumps(configuration))
        subprocess.check_output(["terraform", "init"], cwd=folder)
        output = subprocess.check_output(["terraform", "providers", "schema", "-json"], cwd=folder)
    (provider,) = json.loads(output)["provider_schemas"].values()
    schemas: dict[str, Any] = provider["resource_schemas"]
    return schemas


def arguments(block: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str, str]]:
    for name, attribute in block.get("attributes", {}).items():
        flags = [flag for flag in ("required", "optional", "computed") if attribute.get(flag)]
        kind = attribute.get("type", "object")
        yield prefix + name, "+".join(flags), kind if isinstance(kind, str) else kind[0]
    for name, nested in block.get("block_types", {}).items():
        if name != "timeouts":
            yield prefix + name, "required" if nested.get("min_items") else "block", "block"
            yield from arguments(nested["block"], f"{prefix}{name}.")


def main() -> None:
    source = "".join(
        path.read_text()
        for name in MODULES
        for path in (SRC / name).rglob("*.rs")
        if not any(path.is_relative_to(SRC / part) for part in ABOUT_EVERY_TYPE)
    )
    schemas = provider_schema()
    for kind in sorted(set(re.findall(r'"(aws_[a-z0-9_]+)"', source)) - DATA_SOURCES):
        for path, usage, shape in sorted(arguments(schemas[kind]["block"])):
            if "." not in path or f'"{path}"' in source:
                print(kind, path, usage, shape, sep="\t")


if __name__ == "__main__":
    if sys.argv[1:] == ["--json"]:
        json.dump(provider_schema(), sys.stdout)
    else:
        main()
