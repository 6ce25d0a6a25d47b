"""The Neo4j server that Lexistack installs and runs for a store."""

from graphstore.server.managed import Address, ManagedServer, ServerStatus

__all__ = ["Address", "ManagedServer", "ServerStatus"]
