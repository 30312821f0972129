//go:build release

package release_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/mcpres/mcpres/internal/testing/localcluster/programs"
	"github.com/mcpres/mcpres/test/internal/harness"
)

func TestTheWorkflowsAreValid(t *testing.T) {
	workflows, err := filepath.Glob(filepath.Join(harness.Cluster.Root, ".github", "workflows", "*"))
	harness.Check(t, err)
	output(t, exec.Command(tool(t, "actionlint"), workflows...))
}

func TestEachFileHasItsChecksum(t *testing.T) {
	for _, name := range []string{archive(), archive() + ".sbom.json", "mcpres-" + os.Getenv("SEMVER") + ".tgz", "install.yaml", "mcpres.mcpb", "server.json"} {
		contains(t, read(t, dist("checksums.txt")), checksum(t, name)+"  "+name+"\n")
	}
}

func TestTheSBOMNamesTheDependencies(t *testing.T) {
	contains(t, read(t, dist(archive()+".sbom.json")), "SPDX-2", "pkg:golang/k8s.io/client-go@v")
}

func TestTheChartAndTheManifestRunTheImage(t *testing.T) {
	helm, err := programs.Helm(t.Context())
	harness.Check(t, err)
	chart, image := dist("mcpres-"+os.Getenv("SEMVER")+".tgz"), os.Getenv("IMAGE")
	output(t, exec.Command(helm, "lint", "--strict", chart))
	contains(t, output(t, exec.Command(helm, "template", "mcpres", chart)), image+"\"\n")
	contains(t, read(t, dist("install.yaml")), "image: "+image+"\n", "kind: CustomResourceDefinition")
}

func TestTheArchiveFindsAFault(t *testing.T) {
	namespace, folder := broken(t), t.TempDir()
	output(t, exec.Command("tar", "-xzf", dist(archive()), "-C", folder))
	mcpres := filepath.Join(folder, "mcpres")
	contains(t, output(t, asUser(t, mcpres, "version")), "mcpres "+os.Getenv("VERSION")+"\n")
	contains(t, output(t, asUser(t, mcpres, "problems", "--local", "-A")), namespace, fault)
}

// krew validates the manifest and the archive's checksum as it installs.
func TestTheKrewPluginFindsAFault(t *testing.T) {
	namespace, root, manifest := broken(t), t.TempDir(), dist("krew/mcpres.yaml")
	contains(t, read(t, manifest), "uri: "+download(archive())+"\n")
	// krew wants an index, which it would otherwise clone.
	output(t, exec.Command("git", "init", filepath.Join(root, "index", "default")))
	install := asUser(t, tool(t, "krew"), "install", "--manifest", manifest, "--archive", dist(archive()))
	install.Env = append(install.Env, "KREW_ROOT="+root, "KREW_NO_UPGRADE_CHECK=1", "PATH="+os.Getenv("PATH"))
	output(t, install)

	kubectl, err := programs.Kubectl(t.Context())
	harness.Check(t, err)
	plugin := func(args ...string) string {
		cmd := asUser(t, kubectl, append([]string{"mcpres"}, args...)...)
		cmd.Env = append(cmd.Env, "PATH="+filepath.Join(root, "bin"))
		return output(t, cmd)
	}
	contains(t, plugin("problems", "--local", "-A"), namespace, fault)
	contains(t, plugin("problems", "--help"), "kubectl mcpres problems [flags]")
	// The link outlives an upgrade, and the file that it points to does not.
	contains(t, plugin("config", "claude-desktop", "--local"), filepath.Join(root, "bin", "kubectl-mcpres"))
}
