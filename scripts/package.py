"""Zips the Lambda's bootstrap, unless provided.al2023 could not run it."""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

AL2023_GLIBC = (2, 34)
# The ELF header's e_machine value for each of Lambda's architectures.
MACHINES = {"x86_64": b"\x3e\x00", "arm64": b"\xb7\x00"}


def glibc_needed(binary: Path) -> tuple[int, ...]:
    headers = subprocess.check_output(["objdump", "--private-headers", binary], text=True)
    versions = re.findall(r"\bGLIBC_(\d+(?:\.\d+)+)", headers)
    # This one marks packed relocations, which glibc has read since 2.36.
    versions += ["2.36"] * ("GLIBC_ABI_DT_RELR" in headers)
    return max((tuple(map(int, version.split("."))) for version in versions), default=(0,))


def dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


def main(binary: Path, package: Path, architecture: str = "x86_64") -> None:
    if architecture not in MACHINES:
        sys.exit(f"Lambda has no architecture {architecture}; give x86_64 or arm64")
    package.unlink(missing_ok=True)
    content = binary.read_bytes()
    if content[:4] != b"\x7fELF" or content[18:20] != MACHINES[architecture]:
        sys.exit(f"{binary} is not an {architecture} Linux program; build it on such a machine")
    needed = glibc_needed(binary)
    if needed > AL2023_GLIBC:
        sys.exit(
            f"{binary} needs glibc {dotted(needed)}, and provided.al2023 has "
            f"{dotted(AL2023_GLIBC)}; build it on Amazon Linux 2023 or Debian 12"
        )

    # The entry has no date, so the same binary gives the same zip and Terraform sees no change.
    entry = zipfile.ZipInfo("bootstrap")
    entry.external_attr = 0o100755 << 16
    package.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(package, "w") as archive:
        archive.writestr(entry, content, zipfile.ZIP_DEFLATED, 9)
    print(f"{package}: {package.stat().st_size / 1e6:.1f} MB, needs glibc {dotted(needed)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
