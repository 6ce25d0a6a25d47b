"""Loading a corpus on this machine, and on two Dask workers that share its cores."""

from collections.abc import Sequence
from pathlib import Path

from benchmarks.bench import THREADS, Bench, print_table
from benchmarks.loopback_cluster import LoopbackCluster
from ingest.formats.files import open_bytes


def run_benchmark(bench: Bench, corpus: str = "Wikipedia") -> None:
    """Load `corpus` as compressed files, and as one plain file that is split into ranges."""
    plain = bench.scratch / "one-file.jsonl"
    with plain.open("wb") as target:
        for path in bench.get_paths(corpus):
            with open_bytes(path) as stream:
                target.writelines(stream)
    with LoopbackCluster(bench.scratch / "dask") as cluster:
        cluster.scale_workers(THREADS)
        # The workers import Lexistack and load its kernels at their first task.
        _time_load(
            bench, "cluster-warm-up", bench.get_paths("Ukrainian"), "--scheduler", cluster.address
        )
        rows = {}
        for index, (name, paths) in enumerate(
            {"compressed": bench.get_paths(corpus), "one plain file": [plain]}.items()
        ):
            local_seconds, keys = _time_load(bench, f"local-{index}", paths)
            cluster_seconds, cluster_keys = _time_load(
                bench, f"cluster-{index}", paths, "--scheduler", cluster.address
            )
            if keys != cluster_keys:
                raise RuntimeError(
                    f"The cluster's blocks are {cluster_keys}; a local run's are {keys}."
                )
            rows[f"{corpus}, {name}"] = {
                "seconds, local": local_seconds,
                f"seconds, {THREADS} workers": cluster_seconds,
                "equal keys": len(keys),
            }
    plain.unlink()
    print_table("ingest corpus", rows)


def _time_load(
    bench: Bench, name: str, paths: Sequence[Path], *options: str
) -> tuple[float, list[str]]:
    """Return the load time on a new store's running server, and the source's payload keys."""
    with bench.open_store(name) as store:
        cost = bench.run_command(name, "ingest", "corpus", *paths, *options)
        (source,) = store.refresh().corpora.values()
    return cost.seconds, [key for part in source.parts for key in part.list_payload_keys()]
