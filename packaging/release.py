#!/usr/bin/env python3
"""Builds the archives, the npm package and the wheels into dist/. It needs Go, GoReleaser and npm, and publishes nothing.

A clean checkout of a tag such as v1.2.3 or v1.2.3-rc.1 gives that version, and any other a development version.
"""

import argparse
import base64
import hashlib
import json
import os
import re
import shutil
import stat
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DIST = ROOT / "dist"
NPM = ROOT / "packaging" / "npm"
LICENSES = [ROOT / "LICENSE", DIST / "THIRD-PARTY-LICENSES"]

# Go's name for each system, with Node's and Python's. The Linux binaries are static, so they suit any C library.
SYSTEMS = {
    "linux_amd64": ("linux-x64", "manylinux2014_x86_64.manylinux_2_17_x86_64.musllinux_1_1_x86_64"),
    "linux_arm64": ("linux-arm64", "manylinux2014_aarch64.manylinux_2_17_aarch64.musllinux_1_1_aarch64"),
    "darwin_amd64": ("darwin-x64", "macosx_12_0_x86_64"),
    "darwin_arm64": ("darwin-arm64", "macosx_12_0_arm64"),
    "windows_amd64": ("win32-x64", "win_amd64"),
}


def output(*command: str, stdin: str = "") -> str:
    env = os.environ | {"GOWORK": "off"}
    return subprocess.run(command, cwd=ROOT, env=env, input=stdin, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def python_version(version: str) -> str:
    """Spells a semantic version as PEP 440 wants it."""
    if found := re.fullmatch(r"(\d+\.\d+\.\d+)(?:-(alpha|beta|rc)\.?(\d+))?", version):
        return found[1] + {None: "", "alpha": "a", "beta": "b", "rc": "rc"}[found[2]] + (found[3] or "")
    if found := re.fullmatch(r"(\d+\.\d+\.\d+)-dev\.(\w+)", version):
        return f"{found[1]}.dev0+{found[2]}"
    sys.exit(f"release: a wheel cannot have the version {version}: tag it like v1.2.3 or v1.2.3-rc.1")


def third_party_licenses() -> str:
    """Returns the licences of Go and of the modules in the binary, which ask to be passed on with it."""
    folders = {"Go": output("go", "env", "GOROOT")}
    for system in ("linux", "windows"):
        template = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}"
        for line in output("env", f"GOOS={system}", "go", "list", "-deps", "-f", template, "./cmd/mcpfuzz").splitlines():
            name, _, folders[name] = line.partition(" ")
    parts = []
    for name, folder in sorted(folders.items()):
        files = sorted(path for pattern in ("LICENSE*", "NOTICE*") for path in Path(folder).glob(pattern))
        if not files and name != "Go":  # some distributions move Go's, whose text is also that of golang.org/x
            sys.exit(f"release: {name} has no LICENSE file in {folder}")
        parts += [f"== {name} ==\n\n{path.read_text(encoding='utf-8')}" for path in files]
    return "\n".join(parts)


def checkout_version() -> str:
    tags = output("git", "tag", "--points-at", "HEAD", "--sort=-creatordate", "--list", "v*").split()
    if tags and not output("git", "status", "--porcelain"):
        return min(tags, key=lambda tag: "-" in tag).removeprefix("v")  # a release may be the commit of its last candidate
    return "0.0.0-dev.g" + output("git", "rev-parse", "--short", "HEAD")


def build(version: str, host_only: bool) -> dict[str, Path]:
    """Runs GoReleaser, and returns each system's binary."""
    config = (ROOT / ".goreleaser.yaml").read_text(encoding="utf-8")
    if host_only:  # GoReleaser has a flag for this only where it makes no archive
        host = "_".join(output("go", "env", "GOHOSTOS", "GOHOSTARCH").split())
        if host not in SYSTEMS:
            sys.exit(f"release: there are no packages for {host}")
        config = re.sub(r"targets: \[.*\]", f"targets: [{host}]", config)
        config = re.sub(r"(?m)^ +(env|flags): .*\n", "", config)  # with its default flags, Go has most of the build cached
    command = ["goreleaser", "release", "--snapshot", "--parallelism", "1", "--config", "-"]
    output("env", f"MCPFUZZ_VERSION={version}", *command, stdin=config)
    binaries = {}
    for artifact in json.loads((DIST / "build" / "artifacts.json").read_bytes()):
        if artifact["type"] == "Binary":
            binaries[f"{artifact['goos']}_{artifact['goarch']}"] = ROOT / artifact["path"]
        elif artifact["type"] == "Archive":
            shutil.move(ROOT / artifact["path"], DIST)
    return binaries


def write_npm_package(version: str, binaries: dict[str, Path]) -> None:
    """One package holds every binary, so that it works from a file, and from a lock file that was made on another system."""
    with tempfile.TemporaryDirectory() as scratch:
        package = Path(shutil.copytree(NPM, Path(scratch, "package")))
        manifest = json.loads((NPM / "package.json").read_bytes()) | {"version": version}
        (package / "package.json").write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")
        for path in [*LICENSES, ROOT / "README.md"]:
            shutil.copy(path, package)
        for system, binary in binaries.items():
            folder = package / "bin" / SYSTEMS[system][0]
            folder.mkdir(parents=True)
            shutil.copy(binary, folder)
        output("npm", "pack", "--loglevel", "warn", "--pack-destination", str(DIST), str(package))


def write_wheel(version: str, platforms: str, binary: Path) -> None:
    """The binary is the wheel's script, so no Python runs before it."""
    manifest = json.loads((NPM / "package.json").read_bytes())
    info, script = f"mcpfuzz-{version}.dist-info", f"mcpfuzz-{version}.data/scripts/{binary.name}"
    metadata = (
        f"Metadata-Version: 2.4\nName: mcpfuzz\nVersion: {version}\nSummary: {manifest['description']}\n"
        f"License-Expression: {manifest['license']}\n" + "".join(f"License-File: {path.name}\n" for path in LICENSES)
    )
    tags = "".join(f"Tag: py3-none-{platform}\n" for platform in platforms.split("."))
    files = {
        script: binary.read_bytes(),
        f"{info}/METADATA": f"{metadata}Description-Content-Type: text/markdown\n\n".encode() + (ROOT / "README.md").read_bytes(),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nGenerator: mcpfuzz\nRoot-Is-Purelib: false\n{tags}".encode(),
        **{f"{info}/licenses/{path.name}": path.read_bytes() for path in LICENSES},
    }
    record = "".join(
        f"{name},sha256={base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip('=')},{len(data)}\n"
        for name, data in files.items()
    )
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    with zipfile.ZipFile(DIST / f"mcpfuzz-{version}-py3-none-{platforms}.whl", "w") as wheel:
        for name, data in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = (stat.S_IFREG | (0o755 if name == script else 0o644)) << 16
            wheel.writestr(member, data, zipfile.ZIP_DEFLATED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host", action="store_true", help="build quickly, and for this machine only")
    host_only = parser.parse_args().host
    if missing := [program for program in ("git", "go", "goreleaser", "npm") if not shutil.which(program)]:
        sys.exit(f"release: not on the PATH: {', '.join(missing)}")
    version = checkout_version()
    wheel_version = python_version(version)
    shutil.rmtree(DIST, ignore_errors=True)
    DIST.mkdir()
    LICENSES[1].write_text(third_party_licenses(), encoding="utf-8")
    binaries = build(version, host_only)
    for system, binary in binaries.items():
        platforms = SYSTEMS[system][1]
        if host_only and system.startswith("linux"):  # it is linked to this machine's C library
            platforms = platforms.split(".")[0].replace("manylinux2014", "linux")
        write_wheel(wheel_version, platforms, binary)
    write_npm_package(version, binaries)
    shutil.rmtree(DIST / "build")
    LICENSES[1].unlink()
    sums = "".join(f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in sorted(DIST.iterdir()))
    (DIST / "checksums.txt").write_text(sums, encoding="utf-8")
    print(sums, end="")


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"release: {error}")
