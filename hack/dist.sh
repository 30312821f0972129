#!/usr/bin/env bash
# Builds a release into dist/. `make dist` runs it, with the platforms as OS/ARCH arguments.
set -euo pipefail
cd "$(dirname "$0")/.."

dist=$PWD/dist
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
rm -rf "$dist"
mkdir "$dist"

"$HELM" package charts/mcpres --destination "$dist"

cp -R config "$stage/config"
cat >"$stage/kustomization.yaml" <<YAML
resources: [config/default]
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/image, value: "$IMAGE"}
YAML
"$KUBECTL" kustomize "$stage" >"$dist/install.yaml"

for platform in "$@"; do
  os=${platform%/*} arch=${platform#*/}
  name=mcpres_${VERSION}_${os}_${arch}
  mkdir "$stage/$name"
  cp LICENSE "$stage/$name"
  echo "Building $name"
  # Given a directory, go build names the program itself, with .exe for Windows.
  CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -ldflags "-s -w $LDFLAGS" -o "$stage/$name/" ./cmd/mcpres
  if [[ $os == windows ]]; then
    zip --quiet --junk-paths "$dist/$name.zip" "$stage/$name"/*
  else
    tar -czf "$dist/$name.tar.gz" -C "$stage/$name" mcpres LICENSE
  fi
done

(cd "$dist" && shasum -a 256 -- *) >"$stage/checksums.txt"
mv "$stage/checksums.txt" "$dist"
cat "$dist/checksums.txt"
