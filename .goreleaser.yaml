# `make dist` and `make release` run this, and set the variables. See docs/releasing.md.
version: 2
project_name: mcpres

snapshot:
  version_template: "{{ .Env.SEMVER }}"

builds:
  - main: ./cmd/mcpres
    # PLATFORMS replaces this line.
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w {{ .Env.VERSION_FLAG }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - name_template: "mcpres_{{ .Env.VERSION }}_{{ .Os }}_{{ .Arch }}"
    files: [LICENSE]
    format_overrides:
      - {goos: windows, formats: [zip]}

sboms:
  - id: archives
    artifacts: archive
    env: [SYFT_CHECK_FOR_APP_UPDATE=false]
  # Not an SBOM. This is the only hook between the last build and the checksums,
  # and what it lists under documents is checksummed and uploaded.
  - id: packages
    artifacts: any
    cmd: ../bin/release
    args:
      - --version={{ .Version }}
      - --image={{ .Env.IMAGE }}
      - --repository={{ .Env.REPOSITORY }}
      - --downloads=https://github.com/{{ .Env.REPOSITORY }}/releases/download/{{ .Env.VERSION }}
      - --helm={{ .Env.HELM }}
      - --kubectl={{ .Env.KUBECTL }}
    documents: ["mcpres-{{ .Version }}.tgz", install.yaml, mcpres.mcpb, server.json]

checksum:
  name_template: checksums.txt

signs:
  - cmd: cosign
    artifacts: checksum
    signature: ${artifact}.sigstore.json
    args: [sign-blob, --yes, "--bundle=${signature}", "${artifact}"]

krews:
  - homepage: https://github.com/{{ .Env.REPOSITORY }}
    url_template: https://github.com/{{ .Env.REPOSITORY }}/releases/download/{{ .Env.VERSION }}/{{ .ArtifactName }}
    short_description: Find what is wrong in a cluster
    description: |
      Shows a cluster's problems with their causes, recent changes and logs, with
      Secret values removed, and serves the same to AI assistants over the Model
      Context Protocol.
    caveats: |
      Try it with nothing installed in the cluster:
        kubectl mcpres problems --local -A
      Where a message says to run `mcpres`, run `kubectl mcpres`.
    # The manifest is attached to the release. The index takes it by pull request.
    skip_upload: true

# ko pushes to KO_DOCKER_REPO, and needs no Docker. The base and the user are those of the Dockerfile.
kos:
  - bare: true
    tags: ["{{ .Version }}"]
    platforms: [linux/amd64, linux/arm64]
    base_image: gcr.io/distroless/static:nonroot
    user: "65532:65532"
    creation_time: "{{ .CommitTimestamp }}"
    labels:
      org.opencontainers.image.source: https://github.com/{{ .Env.REPOSITORY }}
      org.opencontainers.image.revision: "{{ .FullCommit }}"
      org.opencontainers.image.version: "{{ .Version }}"

docker_signs:
  - cmd: cosign
    artifacts: manifests
    args: [sign, --yes, "{{ .Env.KO_DOCKER_REPO }}@${digest}"]

changelog:
  disable: true

release:
  prerelease: auto
  # So that the job can be run again, as when the push of the chart has failed.
  replace_existing_artifacts: true
  header: See the [changelog](https://github.com/{{ .Env.REPOSITORY }}/blob/{{ .Tag }}/CHANGELOG.md).
  extra_files:
    - glob: dist/krew/mcpres.yaml
