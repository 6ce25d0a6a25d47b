"""Every statement that Lexistack sends to Neo4j, and the only importer of the driver."""
