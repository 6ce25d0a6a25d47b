"""The managed server's default Neo4j settings and JVM flags."""

HEAP = "1g"
PAGE_CACHE = "512m"
IDLE_SECONDS = 15 * 60

NEO4J_SETTINGS = {
    # Bolt is the only listener, and all telemetry is off.
    "server.http.enabled": "false",
    "server.https.enabled": "false",
    "dbms.usage_report.enabled": "false",
    "client.allow_telemetry": "false",
    "server.bolt.telemetry.enabled": "false",
    "dbms.fleet_manager.enabled": "false",
    "dbms.security.auth_enabled": "true",
    "dbms.security.procedures.unrestricted": "gds.*",
    # Transaction logs serve only recovery here. By default they grow to twice the data.
    "db.tx_log.preallocate": "false",
    "db.tx_log.rotation.retention_policy": "keep_none",
    "db.tx_log.rotation.size": "32m",
    # Netty otherwise waits for a quiet period at every stop.
    "internal.dbms.bolt.netty_server_shutdown_quiet_period": "0",
}

JVM_FLAGS = (
    # Throughput matters more than pauses, and this collector has the least overhead.
    "-XX:+UseParallelGC",
    "-Xms256m",
    # An exited JVM is restarted by the next command; one that is out of memory would hang.
    "-XX:+ExitOnOutOfMemoryError",
    # The jars are checksummed, and verifying their bytecode takes a fifth of a start.
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
    "-XX:-UsePerfData",
    "-Djava.net.preferIPv4Stack=true",
    "-Dfile.encoding=UTF-8",
    "-Djava.awt.headless=true",
    "-Dlog4j2.disable.jmx=true",
    "-Dio.netty.tryReflectionSetAccessible=true",
    "--add-opens=java.base/java.nio=ALL-UNNAMED",
    "--add-opens=java.base/java.io=ALL-UNNAMED",
    "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
    "--add-opens=java.base/java.util.concurrent=ALL-UNNAMED",
    "--enable-native-access=ALL-UNNAMED",
    "--sun-misc-unsafe-memory-access=allow",
    # Lucene computes vector similarities with SIMD instructions when it finds this module.
    "--add-modules=jdk.incubator.vector",
)
