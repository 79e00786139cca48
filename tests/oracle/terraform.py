"""Real Terraform on one generated main.tf, in a scratch folder."""

import json
import re
import signal
import subprocess
import sys

from hcl import PREAMBLE
from plan import Plan

FLAGS = ["-input=false", "-no-color", "-parallelism=120"]


class Terraform:
    def __init__(self, folder, environment, hcl, files=None):
        self.folder, self.environment = folder, environment
        for name, content in (files or {}).items():
            (folder / name).write_bytes(content)
        (folder / "main.tf").write_text((PREAMBLE + hcl).strip() + "\n")
        self.run("fmt", "-no-color")
        self.run("init", "-no-color")

    def run(self, *arguments, patience=1200, must_succeed=True):
        with subprocess.Popen(
            ["terraform", *arguments],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                output, errors = process.communicate(timeout=patience)
            except subprocess.TimeoutExpired:
                # It is waiting for something that the emulator will never do. Interrupted, it
                # still writes its state.
                process.send_signal(signal.SIGINT)
                output, errors = process.communicate()
        if process.returncode and must_succeed:
            sys.exit(f"terraform {arguments[0]} failed:\n{errors}")
        if process.returncode:
            print(*(f"  {it[:240]}" for it in errors.splitlines() if "Error:" in it), sep="\n")
        return output

    def apply(self):
        self.run("apply", "-auto-approve", *FLAGS, patience=420)

    def plan(self):
        self.run("plan", "-out=next.tfplan", *FLAGS)
        return Plan(json.loads(self.run("show", "-json", "next.tfplan")))

    def apply_plan(self, *, must_succeed=True):
        """Applies the last plan, and returns the addresses that it finished with."""
        output = self.run("apply", *FLAGS, "next.tfplan", patience=240, must_succeed=must_succeed)
        return set(re.findall(r"^(.+): \w+ complete after", output, re.MULTILINE))

    def settle(self):
        """Applies, and returns the plan that is left: the emulator's noise."""
        self.apply()
        plan = self.plan()
        if plan.changes:
            # The emulator drops some arguments on create, and keeps them on update.
            self.apply_plan()
            plan = self.plan()
        return plan

    def state(self):
        return json.loads((self.folder / "terraform.tfstate").read_text())


def attributes(state):
    """Each managed resource's attributes, by address."""
    return {
        f"{it['type']}.{it['name']}{index(instance)}": instance["attributes"]
        for it in state["resources"]
        if it["mode"] == "managed"
        for instance in it["instances"]
    }


def index(instance):
    return f"[{json.dumps(instance['index_key'])}]" if "index_key" in instance else ""
