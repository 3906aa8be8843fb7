"""1,024 ranks with one straggler on a local Dask cluster. Time and memory are those of the calling process.

Usage: python -m benchmarks.cluster FOLDER
"""

import sys
from pathlib import Path

from distributed import LocalCluster

from benchmarks import inputs
from benchmarks.run import explain, measure, print_table

RANKS, WORKERS = 1024, 2


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    command = explain(inputs.small_ranks(folder.absolute(), RANKS))
    with LocalCluster(n_workers=WORKERS, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        measured = measure([*command, "--scheduler", cluster.scheduler_address])
    print_table({f"{RANKS:,} ranks of 165 on {WORKERS} Dask workers": [measured]})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
