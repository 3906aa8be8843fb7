"""This checkout against another, such as the last release, on a short trace and on a long one.

Usage: python -m benchmarks.against FOLDER CHECKOUT
"""

import sys
from collections import defaultdict
from contextlib import chdir
from pathlib import Path

from benchmarks import inputs
from benchmarks.run import explain, measure, print_table


def main(folder: Path, other: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    exports, results = {"33k": inputs.source(folder), "10M": inputs.tiled(folder, 10)}, defaultdict(list)
    for _ in range(3):
        for size, export in exports.items():
            for name, checkout in (("this checkout", inputs.FIXTURES.parent), ("the other", other)):
                with chdir(checkout):  # `python -m` takes the package from here.
                    results[f"{size} events, {name}"].append(measure(explain(export)))
    print_table(results)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
