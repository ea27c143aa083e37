#!/usr/bin/env bash
# Python functions travel to sandboxed workers that have no Python, and survive the loss of one.
set -euo pipefail
source tests/deploy/common.sh

scripts/build --python
XDG_CACHE_HOME=$scratch/cache PYTHONPATH=$PWD/build/python \
  build/venv/bin/python -m pytest --quiet --basetemp="$scratch/tests" tests/python/interpreted_farm.py
