"""The store's random password, and the removal of secrets from child environments."""

import hashlib
import os
import secrets
import shutil

from graphstore.server.layout import StoreLayout, write_private_file

USERNAME = "neo4j"
_ITERATIONS = 1024


def read_password(layout: StoreLayout) -> str:
    """Return the password, or an empty string if the store has none."""
    try:
        return layout.password.read_text(encoding="utf-8").strip()
    except FileNotFoundError:
        return ""


def prepare_password(layout: StoreLayout) -> None:
    """Generate a password for a stopped store that has none, and write Neo4j's `auth.ini`."""
    if not read_password(layout):
        # Neo4j takes an initial password only while it creates the system database, which
        # holds the accounts and none of the graph.
        for directory in (layout.databases, layout.transactions):
            shutil.rmtree(directory / "system", ignore_errors=True)
        write_private_file(layout.password, secrets.token_hex(24) + "\n")
    # An archive or a copy may have loosened the mode.
    layout.password.chmod(0o600)
    accounts = layout.data / "dbms" / "auth.ini"
    accounts.parent.mkdir(mode=0o700, exist_ok=True)
    write_private_file(accounts, _format_initial_account(read_password(layout)))


def _format_initial_account(password: str) -> str:
    """Return the line that `neo4j-admin dbms set-initial-password` writes.

    That tool would expose the password in the process list, and costs a JVM start.
    """
    salt = secrets.token_bytes(32)
    digest = salt + password.encode()
    for _ in range(_ITERATIONS):
        digest = hashlib.sha256(digest).digest()
    return f"{USERNAME}:SHA-256,{digest.hex()},{salt.hex()},{_ITERATIONS}:\n"


def build_child_environment() -> dict[str, str]:
    """Return the environment without the variables that can hold other servers' credentials."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("NEO4J_", "LEXISTACK_MERGE_", "LEXISTACK_MAVEN_", "LEXISTACK_URI"))
    }
