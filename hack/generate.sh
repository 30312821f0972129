#!/usr/bin/env bash
# Rewrites every generated file below the current directory. Run it through `make generate`.
set -euo pipefail

"$BIN/controller-gen" object crd paths=./api/... output:crd:dir=config/crd/bases
