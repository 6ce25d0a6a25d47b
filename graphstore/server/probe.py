"""The readiness check: an open port does not imply that the database responds."""

import logging

_TIMEOUT_SECONDS = 30

# The driver logs each dropped connection as an error, which `logging.lastResort` would print.
logging.getLogger("neo4j").addHandler(logging.NullHandler())


def probe_server(uri: str, auth: tuple[str, str]) -> str | None:
    """Log in and run a statement. Return None on success, or else Neo4j's code or the error."""
    # Imported here, so that the import overlaps the JVM's start.
    from neo4j import READ_ACCESS, GraphDatabase
    from neo4j.exceptions import Neo4jError

    driver = GraphDatabase.driver(uri, auth=auth, connection_acquisition_timeout=_TIMEOUT_SECONDS)
    try:
        with driver, driver.session(database="neo4j", default_access_mode=READ_ACCESS) as session:
            session.run("RETURN 1").consume()
    except Neo4jError as error:
        return error.code or str(error)
    except Exception as error:  # For a reply that is not valid Bolt, the driver raises any type.
        return str(error)
    return None
