// Command release writes the files of a release that GoReleaser has no step for: the chart, the install
// manifest, the MCP bundle and the MCP registry's server.json. GoReleaser runs it in dist/, after the builds.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/mcpres/mcpres/internal/testing/localcluster/programs"
)

type release struct {
	version, image, repository, downloads string
	helm, kubectl                         string
	// root is the checkout.
	root string
}

func main() {
	var r release
	flag.StringVar(&r.version, "version", "", "The semantic version, with no v")
	flag.StringVar(&r.image, "image", "", "The image that the chart and the install manifest run")
	flag.StringVar(&r.repository, "repository", "", "The `OWNER/NAME` on GitHub")
	flag.StringVar(&r.downloads, "downloads", "", "The `URL` under which the release's files will be")
	flag.StringVar(&r.helm, "helm", "helm", "The `PATH` of helm")
	flag.StringVar(&r.kubectl, "kubectl", "kubectl", "The `PATH` of kubectl")
	flag.Parse()
	if err := r.write(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func (r release) write(ctx context.Context) (err error) {
	if r.root, err = programs.ModuleRoot(); err != nil {
		return err
	}
	stage, err := os.MkdirTemp("", "mcpres-release")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	if err := r.writeChart(ctx, stage); err != nil {
		return err
	}
	if err := r.writeInstallManifest(ctx, stage); err != nil {
		return err
	}
	return r.writeBundle()
}
