#!/usr/bin/env bash
# Checks the inputs, makes a working folder, and lists the conda-forge packages that the runner lacks.
set -euo pipefail

refuse() {
  echo "::error title=advisor::$1"
  exit 2
}

needs_nsys() {
  if [ -d "$1" ]; then
    [ -n "$(cd -- "$1" && find . \( -name '*.nsys-rep' -o -name '*.qdrep' \) -print -quit)" ]
  elif [ -e "$1" ]; then
    [[ $1 != *.sqlite && $1 != *.json && $1 != *.json.gz ]]
  else
    for file in "$1"*.nsys-rep; do # the name that `advisor record -o` was given
      [[ -z $1 || ! -e $file ]] || return 0
    done
    return 1
  fi
}

[[ $REPORT == *[![:space:]]* ]] || refuse "The report input is empty. Give it the path of a report."
[[ $KEY == *[![:space:]]* ]] || refuse "The key input is empty. Name the comment, or leave the input out."
[[ $COMMENT == true || $COMMENT == false ]] || refuse "The comment input must be true or false."

packages=()
python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2> /dev/null || packages+=(python=3.12)
if [ -z "${NSYS_PATH:-}" ] && ! command -v nsys > /dev/null; then
  while read -r path; do
    if needs_nsys "$path"; then
      packages+=(nsight-compute=2026.1.0.9) # This package carries nsys.
      break
    fi
  done <<< "$REPORT"$'\n'"$BASELINE"
fi

{
  echo "work=$(mktemp -d "$RUNNER_TEMP/advisor.XXXXXX")"
  echo "packages=${packages[*]:-}"
} >> "$GITHUB_OUTPUT"
