name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions: {}

jobs:
  ci:
    permissions:
      contents: read
    uses: ./.github/workflows/ci.yaml

  # This job can publish and sign, so it restores no cache, and its tools are built from
  # versions that Go's checksum database vouches for.
  release:
    needs: ci
    runs-on: ubuntu-latest
    timeout-minutes: 120
    permissions:
      contents: write # the GitHub release
      packages: write # the image and the chart
      id-token: write # keyless signatures
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@b7ad1dad31e06c5925ef5d2fc7ad053ef454303e # v7.0.0
        with:
          go-version: "1.26"
          check-latest: true
          cache: false
      # ko, Helm and cosign all read Docker's credentials.
      - run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GITHUB_TOKEN"
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - run: make release VERSION="$GITHUB_REF_NAME"
        env:
          GITHUB_TOKEN: ${{ github.token }}
