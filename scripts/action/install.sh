#!/usr/bin/env bash
# Installs advisor from the action's own checkout, apart from the job's Python packages, and what else the runner lacks.
set -euo pipefail

if [ -n "$PACKAGES" ]; then
  if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "::error title=advisor::The runner lacks $PACKAGES, and has no conda, mamba or micromamba to install it with. Add a step before this one that installs either."
    exit 2
  fi
  read -ra packages <<< "$PACKAGES"
  "$conda" create --yes --quiet --prefix "$WORK/conda/envs/advisor" --override-channels --channel conda-forge "${packages[@]}"
fi

PATH=$WORK/conda/envs/advisor/bin:$PATH
python3 -m venv "$WORK/venv"
"$WORK/venv/bin/pip" install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
