package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/mcpres/mcpres/internal/testing/localcluster/programs"
)

var (
	// imageParts are the repository, the tag and the digest.
	imageParts = regexp.MustCompile(`^([^@\s]+?)(?::([^:/@\s]+))?(?:@(\S+))?$`)
	// imageValues is edited as text, since `helm show values` should keep the file's comments.
	imageValues = regexp.MustCompile(`(?m)^image:\n(?:  #.*\n)*  repository: .*\n((?:  #.*\n)*)  tag: .*\n  digest: .*\n`)
)

// writeChart packages the chart with the release's version, and its image as the default.
func (r release) writeChart(ctx context.Context, stage string) error {
	chart := filepath.Join(stage, "chart")
	if err := os.CopyFS(chart, os.DirFS(filepath.Join(r.root, "charts", "mcpres"))); err != nil {
		return err
	}
	path := filepath.Join(chart, "values.yaml")
	values, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if values, err = r.withImage(values); err != nil {
		return err
	}
	if err := os.WriteFile(path, values, 0o644); err != nil {
		return err
	}
	_, err = programs.Output(exec.CommandContext(ctx, r.helm, "package", chart, "--version", r.version, "--app-version", r.version))
	return err
}

func (r release) withImage(values []byte) ([]byte, error) {
	parts := imageParts.FindStringSubmatch(r.image)
	if parts == nil || parts[2]+parts[3] == "" {
		return nil, fmt.Errorf("the image %q needs a tag or a digest", r.image)
	}
	if !imageValues.Match(values) {
		return nil, fmt.Errorf("the chart's values.yaml no longer matches %s", imageValues)
	}
	// Left empty, the tag follows the chart's version through an upgrade that reuses a copy of these values.
	if parts[2] == r.version {
		parts[2] = ""
	}
	return imageValues.ReplaceAll(values, fmt.Appendf(nil, "image:\n  repository: %q\n${1}  tag: %q\n  digest: %q\n", parts[1], parts[2], parts[3])), nil
}

// writeInstallManifest renders config/default with the release's image.
func (r release) writeInstallManifest(ctx context.Context, stage string) error {
	if err := os.CopyFS(filepath.Join(stage, "config"), os.DirFS(filepath.Join(r.root, "config"))); err != nil {
		return err
	}
	kustomization := fmt.Appendf(nil, `resources: [config/default]
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/image, value: %q}
`, r.image)
	if err := os.WriteFile(filepath.Join(stage, "kustomization.yaml"), kustomization, 0o644); err != nil {
		return err
	}
	manifest, err := programs.Output(exec.CommandContext(ctx, r.kubectl, "kustomize", stage))
	if err != nil {
		return err
	}
	return os.WriteFile("install.yaml", manifest, 0o644)
}
