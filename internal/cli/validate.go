package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/mcpres/mcpres/internal/cli/manifest"
	"github.com/mcpres/mcpres/internal/report"
)

func newValidate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate -f PATH...",
		Short: "Check the McpResources in files, with no cluster",
		Long: `Check the McpResources in files, with no cluster.

It applies the CRD's schema and rules, and the operator's own checks, which include conflicts between
the files. It skips other kinds. The exit code is 1 if it finds an error, or no McpResource.
To check that the objects they refer to exist, run 'mcpres list --local -f'.`,
		Example: `  mcpres validate -f manifests/
  helm template shop ./chart | mcpres validate -n shop -f -
  mcpres validate -f teams/ --namespaces shop,payments --shared-uri-namespaces=`,
	}
	files, target := newFilesFlag(), install{}
	flags := cmd.Flags()
	flags.VarP(files, "filename", "f", "A file, a directory with all that is under it, or - for stdin. Repeatable")
	flags.StringVarP(&target.namespace, clientcmd.FlagNamespace, "n", "", "The namespace of the McpResources that name none")
	flags.StringSliceVar(&target.served, "namespaces", nil, "The namespaces that the install serves (default: those that the files name)")
	flags.StringSliceVar(&target.sharing, "shared-uri-namespaces", everyNamespace, "The namespaces that may declare a URI whose host is not their own name")
	// A shell makes arguments of all but the first match of -f *.yaml.
	cmd.RunE = func(cmd *cobra.Command, more []string) error {
		paths := slices.Concat(files.typed, more)
		if len(paths) == 0 {
			return usageError(cmd, errors.New("validate takes -f with a file, a directory, or - for stdin"))
		}
		if flags.Changed(clientcmd.FlagNamespace) {
			if err := checkNamespace(target.namespace); err != nil {
				return err
			}
		}
		set, err := readManifests(cmd, paths)
		if err != nil {
			return err
		}
		_, findings, err := target.validate(cmd.Context(), set)
		if err != nil {
			return err
		}
		return printFindings(cmd, set, findings)
	}
	return cmd
}

// readManifests fails if there is nothing to check, as when the start of a pipe has failed.
func readManifests(cmd *cobra.Command, paths []string) (*manifest.Set, error) {
	set, err := manifest.Read(cmd.Context(), paths, cmd.InOrStdin())
	if err == nil && set.Declared == 0 && len(set.Findings) == 0 {
		err = fmt.Errorf("found no McpResource: %s", checked(set))
	}
	return set, err
}

func printFindings(cmd *cobra.Command, set *manifest.Set, findings []manifest.Finding) error {
	errorCount := 0
	for _, finding := range findings {
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), escape(strings.Join(strings.Fields(finding.String()), " "))); err != nil {
			return err
		}
		if !finding.Warning {
			errorCount++
		}
	}
	if errorCount > 0 {
		return fmt.Errorf("found %s: %s", report.Count(errorCount, "error"), checked(set))
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "No errors: %s.\n", checked(set))
	return err
}

func checked(set *manifest.Set) string {
	text := fmt.Sprintf("checked %s in %s", report.Count(set.Declared, "McpResource"), report.Count(set.Files, "file"))
	if set.Others > 0 {
		text += ", and skipped " + report.Count(set.Others, "other object")
	}
	return text
}
