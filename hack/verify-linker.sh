#!/usr/bin/env bash
# Fails if mcpres can look a method up by a name that is known only at run time, as text/template and
# html/template do. The linker then keeps every exported method, and the binary grows by a third.
set -euo pipefail

calls=$(go build -ldflags=-dumpdep -o /dev/null ./cmd/mcpres 2>&1)
if grep -m 5 '<ReflectMethod>' <<<"$calls"; then
  echo 'These calls keep the linker from dropping unused methods. Remove what leads to them.' >&2
  exit 1
fi
