name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        target: [lint, test, conformance, demo, dist]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
          cache-dependency-path: "**/go.sum"
      # The targets install the control plane, PostgreSQL and Node.js with it.
      - uses: mamba-org/setup-micromamba@v2
      - run: make ${{ matrix.target }} DEMO_FLAGS=--exit

  e2e:
    name: make e2e
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-go@v5
        with:
          go-version: "1.26"
      - uses: mamba-org/setup-micromamba@v2
      - uses: helm/kind-action@v1
        with:
          cluster_name: kind
      - run: make image PUBLISH=kind
      - run: KUBECONFIG=$HOME/.kube/config make e2e
