"""driftwire's evaluator against `terraform console`. It may answer unknown, but never wrong.

Each expression becomes a tag, whose value `driftwire facts` prints if it knows it. EXPRESSIONS and
SEED make a longer or another run.
"""

import json
import os
import random
import subprocess

from expressions import CONSTRAINTS, expand, expression, variables
from stack import driftwire

COUNT = int(os.environ.get("EXPRESSIONS", "3000"))
SEED = int(os.environ.get("SEED", "1"))

# Each shows a different side of a value: its contents, its type, its keys and whether it is null.
VIEWS = [
    "jsonencode(X)",
    "jsonencode([for k, v in X : k])",
    "X == jsondecode(jsonencode(X))",
    "X == null",
    "length(X)",
    "tostring(X)",
    "anytrue([for v in X : true])",
]


def terraform(folder, *arguments, text=None):
    return subprocess.run(
        ["terraform", *arguments], cwd=folder, input=text, capture_output=True, text=True
    )


def console(folder, text):
    """Evaluates an expression, with the values of the outside variables."""
    done = terraform(folder, "console", "-var-file=outside.json", text=f"jsonencode({text})")
    assert done.returncode == 0, done.stderr
    return json.loads(json.loads(done.stdout.replace("$${", "${").replace("%%{", "%{")))


def compare(folder, values, code=""):
    """Returns how many views driftwire knows, and those that it has wrong. `values` maps a
    description of each value to its expression."""
    views = {
        f"{view} of {name}": f'try(tostring({view.replace("X", value)}), "fails")'
        for name, value in values.items()
        for view in VIEWS
    }
    declared, given = variables()
    tags = "".join(f"t{number} = {view}\n" for number, view in enumerate(views.values()))
    (folder / "outside.json").write_text(given)
    (folder / "main.tf").write_text(f"{declared}{code}locals {{\ntags = {{\n{tags}}}\n}}\n")
    assert terraform(folder, "get").returncode == 0
    right = console(folder, "local.tags")

    (folder / "queue.tf").write_text('resource "aws_sqs_queue" "q" { tags = local.tags }\n')
    (variant,) = json.loads(driftwire("facts", folder))["resources"]["aws_sqs_queue.q"]
    known = variant["arguments"]["tags"]["value"]
    wrong = [
        f"{name}: {known[tag]!r}, not {right[tag]!r}"
        for number, name in enumerate(views)
        if (tag := f"t{number}") in known and known[tag] != right[tag]
    ]
    print(f"{len(views)} views, {len(known)} known, {len(wrong)} wrong")
    return len(known) / len(views), sorted(wrong, key=len)


def test_no_expression_has_a_wrong_value(tmp_path):
    rng = random.Random(SEED)
    expressions = {expression(rng) for _ in range(COUNT)}
    known, wrong = compare(tmp_path, {text: f"({text})" for text in sorted(expressions)})
    assert not wrong, "\n".join(wrong[:400])
    # The test proves little if driftwire only ever answers unknown.
    assert known > 0.5


def test_no_variable_is_converted_wrongly(tmp_path):
    rng = random.Random(SEED)
    cases = [
        (constraint, expand(rng, form, rng.randrange(2)))
        for constraint, form in CONSTRAINTS.items()
        for _ in range(COUNT // 50)
    ]
    # Terraform refuses the whole module for a value that does not fit, so it weeds those out first.
    while True:
        module = "".join(
            f'variable "v{number}" {{ type = {constraint} }}\n'
            f'output "v{number}" {{ value = var.v{number} }}\n'
            for number, (constraint, _) in enumerate(cases)
        )
        call = "".join(f"v{number} = try({text}, null)\n" for number, (_, text) in enumerate(cases))
        call = f'module "m" {{\nsource = "./m"\n{call}}}\n'
        (tmp_path / "m").mkdir(exist_ok=True)
        (tmp_path / "m/main.tf").write_text(module)
        declared, given = variables()
        (tmp_path / "main.tf").write_text(call + declared)
        (tmp_path / "outside.json").write_text(given)
        assert terraform(tmp_path, "get").returncode == 0
        log = terraform(tmp_path, "plan", "-json", "-var-file=outside.json").stdout
        messages = [json.loads(line) for line in log.splitlines()]
        errors = [message["diagnostic"] for message in messages if message["@level"] == "error"]
        refused = {error["range"]["start"]["line"] - 3 for error in errors}
        if not refused:
            break
        assert refused <= set(range(len(cases))), errors
        cases = [case for number, case in enumerate(cases) if number not in refused]

    assert {constraint for constraint, _ in cases} == set(CONSTRAINTS)
    # The console reads a module's outputs from the state.
    assert terraform(tmp_path, "apply", "-auto-approve", "-var-file=outside.json").returncode == 0
    values = {
        f"{text} as {constraint}": f"module.m.v{number}"
        for number, (constraint, text) in enumerate(cases)
    }
    known, wrong = compare(tmp_path, values, call)
    assert not wrong, "\n".join(wrong[:400])
    assert known > 0.5
