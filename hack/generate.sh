#!/usr/bin/env bash
# Rewrites every generated file below the current directory. Run it through `make generate`.
set -euo pipefail

# annotations.priority is a float in MCP.
"$BIN/controller-gen" object crd:allowDangerousTypes=true paths=./api/... output:crd:dir=config/crd/bases
