"""Discovery of the Java runtime for the managed server."""

import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from graphstore.errors import ServerError
from graphstore.server.password import build_child_environment

REQUIRED_RELEASE = 25

# Where package managers and installers put Java without adding it to PATH.
INSTALL_LOCATIONS = (
    ("/usr/lib/jvm", "*"),
    ("/usr/lib64/jvm", "*"),
    ("/usr/java", "*"),
    ("/opt/java", "*"),
    ("/Library/Java/JavaVirtualMachines", "*/Contents/Home"),
    ("/opt/homebrew/opt", "openjdk*"),
    ("/usr/local/opt", "openjdk*"),
    ("~/.sdkman/candidates/java", "*"),
    ("~/.jdks", "*"),
    ("C:/Program Files", "*/jdk-*"),
    (sys.prefix, "lib/jvm"),
    (sys.base_prefix, "lib/jvm"),
)

# By sys.platform, or by ID or ID_LIKE in /etc/os-release.
_INSTALL_COMMANDS = {
    "darwin": "brew install openjdk@25",
    "win32": "winget install EclipseAdoptium.Temurin.25.JRE",
    "debian": "apt install openjdk-25-jre-headless",
    "fedora": "dnf install java-25-openjdk-headless",
    "suse": "zypper install java-25-openjdk-headless",
    "alpine": "apk add openjdk25-jre-headless",
}
_RELEASES_WITHOUT_PACKAGE = {"bullseye", "bookworm", "focal"}


@dataclass(frozen=True)
class JavaRuntime:
    executable: Path
    version: str


def find_java() -> JavaRuntime:
    """Return the first Java 25 in JAVA_HOME, on PATH or in `INSTALL_LOCATIONS`."""
    rejected = []
    for executable in _iter_executables():
        version = _read_version(executable)
        if version and int(version.split(".")[0]) == REQUIRED_RELEASE:
            return JavaRuntime(executable, version)
        rejected.append(f"{executable} " + (f"is Java {version}" if version else "does not run"))
    reasons = "; ".join(dict.fromkeys(rejected)) or "none was found"
    raise ServerError(
        f"Neo4j needs Java {REQUIRED_RELEASE}, but {reasons}. {_describe_installation()} "
        "If it is installed elsewhere, set JAVA_HOME. `lexistack.connect(uri)` needs no Java."
    )


def _describe_installation() -> str:
    systems = [sys.platform]
    with suppress(OSError):
        release = platform.freedesktop_os_release()
        if release.get("VERSION_CODENAME") not in _RELEASES_WITHOUT_PACKAGE:
            systems += [release["ID"], *release.get("ID_LIKE", "").split()]
    command = next(
        (_INSTALL_COMMANDS[system] for system in systems if system in _INSTALL_COMMANDS),
        "conda install --channel conda-forge openjdk=25",
    )
    return f"To install it, run `{command}`, or download Temurin 25 from https://adoptium.net."


def _iter_executables() -> Iterator[Path]:
    directories = [Path(home, "bin")] if (home := os.environ.get("JAVA_HOME")) else []
    directories += map(Path, os.get_exec_path())
    for parent, pattern in INSTALL_LOCATIONS:
        # Path.expanduser raises for an account with no home, as in some containers.
        directories += sorted(Path(os.path.expanduser(parent)).glob(f"{pattern}/bin"), reverse=True)  # noqa: PTH111
    for directory in directories:
        if executable := shutil.which("java", path=directory):
            yield Path(executable).absolute()


def _read_version(executable: Path) -> str | None:
    try:
        result = subprocess.run(
            [executable, "-version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=30,
            env=build_child_environment(),
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    match = re.search(rb'version "(\d+(?:\.\d+)*)', result.stderr)
    return match[1].decode() if match else None
