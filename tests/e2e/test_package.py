"""The packager's guard against a binary that Amazon Linux 2023 cannot run."""

import subprocess
import sys

from stack import ROOT


def test_a_binary_that_needs_a_newer_glibc_is_refused(tmp_path):
    (tmp_path / "new.c").write_text("int recent(void) { return 0; }")
    (tmp_path / "new.map").write_text("GLIBC_2.35 { recent; };")
    (tmp_path / "main.c").write_text("int recent(void); int main(void) { return recent(); }")
    for command in (
        "cc -shared -fPIC -Wl,--version-script=new.map -o libnew.so new.c",
        "cc -o bootstrap main.c -L. -lnew",
    ):
        subprocess.run(command.split(), cwd=tmp_path, check=True)

    command = [sys.executable, ROOT / "scripts/package.py", "bootstrap", "out.zip"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "needs glibc 2.35" in done.stderr
    assert not (tmp_path / "out.zip").exists()
