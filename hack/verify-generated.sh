#!/usr/bin/env bash
# Fails if `make generate` would change a file. Run it through `make lint`.
set -euo pipefail

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
mkdir "$copy/hack" "$copy/docs"
cp -R api charts config go.mod go.sum "$copy"
cp -R hack/generate.sh hack/apidocs "$copy/hack"
(cd "$copy" && hack/generate.sh)

for path in api charts config docs/api.md; do
  diff -ru "$path" "$copy/$path" || {
    echo "Generated files are out of date: run \`make generate\`." >&2
    exit 1
  }
done
