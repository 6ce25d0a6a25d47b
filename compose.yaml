# Neo4j with Graph Data Science and Neo4j Browser, for use with --uri. See docs/server.md.
name: lexistack

services:
  neo4j:
    image: neo4j:2026.01.4-community
    ports:
      - "127.0.0.1:7474:7474" # Browser
      - "127.0.0.1:7687:7687" # Bolt
    environment:
      NEO4J_AUTH: "neo4j/${NEO4J_PASSWORD:?set it to a password of 8 or more characters, with no slash}"
      NEO4J_PLUGINS: '["graph-data-science"]'
      NEO4J_dbms_security_procedures_unrestricted: "gds.*"
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_dbms_fleet__manager_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_server_memory_heap_max__size: "${LEXISTACK_HEAP:-1g}"
      NEO4J_server_memory_pagecache_size: "${LEXISTACK_PAGE_CACHE:-512m}"
      NEO4J_db_tx__log_rotation_retention__policy: keep_none
    volumes:
      - data:/data
    healthcheck:
      test: ["CMD", "wget", "--quiet", "--output-document=/dev/null", "http://localhost:7474"]
      interval: 5s
      start_period: 2m
    stop_grace_period: 1m

volumes:
  data:
