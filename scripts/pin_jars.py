"""Rewrite graphstore/server/jars.txt. For maintainers; needs Maven.

    python scripts/pin_jars.py 2026.01.4 2.26.0
    python scripts/pin_jars.py 2026.11.0 --output tests/newest_jars.txt

Maven resolves Neo4j and OpenGDS together, so that they share one version of each library.
"""

import argparse
import hashlib
import subprocess
import tempfile
import zipfile
from pathlib import Path

JAR_LIST = Path(__file__).parents[1] / "graphstore" / "server" / "jars.txt"
GDS_GROUP = "org.neo4j.gds"
GDS_ARTIFACTS = (
    "proc",
    "proc-sysinfo",
    "opengds-extension",
    "open-model-catalog",
)
CALLABLE_ANNOTATIONS = tuple(
    f"Lorg/neo4j/procedure/{name};".encode()
    for name in ("Procedure", "UserFunction", "UserAggregationFunction")
)


def build_pom(neo4j_version: str, gds_version: str | None) -> str:
    roots = [("org.neo4j", "neo4j", neo4j_version)]
    roots += [(GDS_GROUP, artifact, gds_version) for artifact in GDS_ARTIFACTS if gds_version]
    dependencies = "".join(
        f"<dependency><groupId>{group}</groupId><artifactId>{artifact}</artifactId>"
        f"<version>{version}</version></dependency>"
        for group, artifact, version in roots
    )
    return (
        "<project><modelVersion>4.0.0</modelVersion><groupId>lexistack</groupId>"
        "<artifactId>server</artifactId><version>0</version>"
        f"<dependencies>{dependencies}</dependencies></project>"
    )


def has_procedures(jar: Path) -> bool:
    with zipfile.ZipFile(jar) as archive:
        classes = (archive.read(name) for name in archive.namelist() if name.endswith(".class"))
        return any(annotation in code for code in classes for annotation in CALLABLE_ANNOTATIONS)


def format_jar_line(jar: Path, repository: Path) -> str:
    """Return the line for `jar`: its directory, coordinates, size and SHA-256."""
    *group_parts, artifact, version, _ = jar.relative_to(repository).parts
    group = ".".join(group_parts)
    classifier = jar.stem.removeprefix(f"{artifact}-{version}").lstrip("-")
    coordinates = ":".join(filter(None, (group, artifact, version, classifier)))
    # Neo4j loads every class in `plugins` at each start, so keep that directory small.
    directory = "plugins" if group == GDS_GROUP and has_procedures(jar) else "lib"
    content = jar.read_bytes()
    return f"{directory} {coordinates} {len(content)} {hashlib.sha256(content).hexdigest()}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Pin the jars of the managed server.")
    parser.add_argument("neo4j_version")
    parser.add_argument("gds_version", nargs="?", help="leave it out for a server with no GDS")
    parser.add_argument("--output", type=Path, default=JAR_LIST)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temp_directory:
        project = Path(temp_directory)
        (project / "pom.xml").write_text(
            build_pom(arguments.neo4j_version, arguments.gds_version), encoding="utf-8"
        )
        subprocess.run(
            [
                *("mvn", "--batch-mode", "--quiet", "--strict-checksums"),
                "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies",
                *("-DincludeScope=runtime", "-Dmdep.useRepositoryLayout", "-DoutputDirectory=jars"),
            ],
            cwd=project,
            check=True,
        )
        repository = project / "jars"
        lines = sorted(format_jar_line(jar, repository) for jar in repository.rglob("*.jar"))
    heading = (
        "# Written by scripts/pin_jars.py. Columns: folder, Maven coordinates, bytes, SHA-256."
    )
    arguments.output.write_text("\n".join([heading, *lines, ""]), encoding="utf-8")
    print(f"Pinned {len(lines)} jars in {arguments.output}")


if __name__ == "__main__":
    main()
