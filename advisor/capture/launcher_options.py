"""Finds where a launcher's options end and the program begins."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from advisor.core.errors import AdvisorError

MARK = "{nsys}"

# How many words follow an option. The lists need not be whole: any other option is tried with one and with none.
_VALUE_COUNTS = {
    "mpirun": {
        0: "allow-run-as-root oversubscribe use-hwthread-cpus report-bindings tag-output timestamp-output "
        "display-map nolocal prepend-rank genvall genvnone l q quiet v verbose",
        1: "n np c N npernode ppn H host hosts hostfile machinefile f x wdir wd path prefix map-by rank-by bind-to "
        "rankfile launcher launcher-exec bootstrap output-filename genvlist envlist "
        "app configfile depth cpu-bind mem-bind",
        2: "mca gmca omca prtemca pmixmca genv env",
    },
    "srun": {
        0: "exclusive exact overlap pty l label u unbuffered K kill-on-bad-exit O overcommit s oversubscribe "
        "Q quiet v verbose E preserve-env multi-prog",
        1: "n ntasks N nodes c cpus-per-task G gpus p partition A account J job-name t time o output e error "
        "D chdir w nodelist C constraint q qos gres mpi export prolog epilog task-prolog task-epilog",
    },
    "torchrun": {
        0: "standalone no-python m module run-path",
        1: "nnodes nproc-per-node node-rank master-addr master-port rdzv-backend rdzv-endpoint rdzv-id rdzv-conf "
        "max-restarts role log-dir r redirects t tee",
    },
}


def option_name(word: str) -> str:
    return word.lstrip("-").replace("_", "-") if word.startswith("-") else ""


def is_program(word: str) -> bool:
    return bool(shutil.which(word)) or (Path(word).is_file() and os.access(word, os.X_OK))


def program_index(kind: str, words: Sequence[str]) -> int:
    """`words` follow the launcher's name. Of all ways to read them, exactly one must end at a program."""
    ends, reached = [], {0}
    is_guess = False
    for index, word in enumerate(words):
        if index in reached and word.startswith("-"):
            counts = _value_counts(kind, word, words[index + 1 : index + 2])
            reached |= {index + 1 + count for count in counts}
            is_guess |= len(counts) > 1
        elif index in reached:
            ends.append(index)
    programs = [end for end in ends if is_program(words[end]) or (kind == "torchrun" and words[end].endswith(".py"))]
    # The program may exist only on the ranks' machines. Then only known options can tell where it stands.
    found = programs if is_guess else [end for end in ends if "=" not in words[end] or end in programs]
    if len(found) == 1:
        return found[0]
    doubt = f"it could be {' or '.join(words[end] for end in found or ends)}" if ends else "only options follow it"
    raise AdvisorError(
        f"Cannot tell which program {kind} starts: {doubt}. "
        f"Put the word {MARK} before the program, as in `advisor record -- {kind} OPTIONS {MARK} PROGRAM`."
    )


def _value_counts(kind: str, option: str, following: Sequence[str]) -> list[int]:
    if option == "--" or "=" in option or re.fullmatch(r"-[a-zA-Z]\d+", option):
        return [0]
    if kind == "mpirun" and option_name(option) in ("env", "genv") and "=" in "".join(following):
        return [1]
    known = [count for count, names in _VALUE_COUNTS[kind].items() if option_name(option) in names.split()]
    return known or ([0] if not following or following[0].startswith("-") else [0, 1])
