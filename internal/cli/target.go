package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/mcpres/mcpres/internal/cli/clusters"
	"github.com/mcpres/mcpres/internal/cli/endpoint"
	"github.com/mcpres/mcpres/internal/cli/rpc"
)

// answerTimeout lets the cause of a failure reach whoever asked within 10 s.
const answerTimeout = 8 * time.Second

// The flags that say how to reach an install.
const (
	flagURL            = "url"
	flagService        = "service"
	flagIdentity       = "identity"
	flagServiceAccount = "service-account"
	flagAudience       = "audience"
	flagTokenFile      = "token-file"
	flagCAFile         = "ca-file"
)

var identities = []string{string(endpoint.IdentityAuto), string(endpoint.IdentitySelf), string(endpoint.IdentityShared)}

// oneClusterFlags are those of kubectl's that name one API server or a credential for one.
var oneClusterFlags = []string{
	clientcmd.FlagContext, clientcmd.FlagClusterName, clientcmd.FlagAuthInfoName, clientcmd.FlagAPIServer, clientcmd.FlagTLSServerName,
	clientcmd.FlagBearerToken, clientcmd.FlagUsername, clientcmd.FlagPassword, clientcmd.FlagCertFile, clientcmd.FlagKeyFile, clientcmd.FlagCAFile,
}

// target holds the flags of the commands that talk to mcpres.
type target struct {
	kube    *kubeFlags
	local   *localFlags
	lists   []string
	timeout time.Duration
	// reach has the values of each flag that says how to reach an install. With --clusters, a value may be
	// for one cluster, as NAME=VALUE.
	reach map[string]*[]string

	// places are what the flags come to: one with no name, or those of --clusters.
	places []place
	// server is set by open.
	server rpc.Server
}

// place is one cluster, and the way to it.
type place struct {
	name     string
	kube     *kubeFlags
	endpoint endpoint.Options
}

func addTargetFlags(cmd *cobra.Command) *target {
	t := &target{kube: addKubeFlags(cmd), local: addLocalFlags(cmd), reach: map[string]*[]string{}}
	flags := cmd.Flags()
	for name, usage := range map[string]string{ //nolint:gosec // Help texts, not credentials.
		flagURL:            "The endpoint's `URL`, in place of a port-forward",
		flagService:        "The Service of mcpres, as `NAMESPACE/NAME` (default: the only one in the cluster)",
		flagIdentity:       "The identity to read as, `self|shared|auto`: your kubeconfig's user, the chart's mcpres-client ServiceAccount, or whichever of the two you may use (default auto)",
		flagServiceAccount: "The ServiceAccount to read as, as `NAMESPACE/NAME`",
		flagAudience:       "The `AUDIENCE` of that account's tokens (default: the one that the Service names, else mcpres)",
		flagTokenFile:      "A `FILE` with the token to send, read again for each request",
		flagCAFile:         "A `FILE` with the PEM certificates that verify the endpoint",
	} {
		t.reach[name] = flags.StringArray(name, nil, usage)
	}
	complete(cmd, flagIdentity, cobra.FixedCompletions(identities, cobra.ShellCompDirectiveNoFileComp))
	flags.StringArrayVar(&t.lists, "clusters", nil,
		"Several clusters as one, as `NAME=CONTEXT,NAME=URL,CONTEXT`. A flag such as --token-file then takes NAME=VALUE for one of them")
	flags.DurationVar(&t.timeout, "answer-timeout", answerTimeout, "With connect or --clusters, how long to wait for an mcpres that gives no answer")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return t.resolve(cmd) }
	return t
}

// several reports whether URIs have a cluster in front.
func (t *target) several() bool { return t.lists != nil }

// resolve checks the flags and sets places.
func (t *target) resolve(cmd *cobra.Command) error {
	namespaces := &t.kube.overrides.Context.Namespace
	*namespaces = strings.ReplaceAll(*namespaces, ", ", ",")
	err := t.local.check(cmd)
	switch {
	case err != nil:
		return err
	case t.timeout <= 0:
		err = errors.New("--answer-timeout must be more than 0")
	case t.several():
		err = t.resolveClusters(cmd.Flags())
	default:
		err = t.resolveOne(cmd.Flags())
	}
	if err != nil {
		return usageError(cmd, err)
	}
	// A command that names its URIs leaves out no namespace, and config reads nothing.
	if cmd.Flags().NArg() == 0 {
		for i := range t.places {
			t.places[i].endpoint.Stderr = cmd.ErrOrStderr()
		}
	}
	return nil
}

func (t *target) resolveOne(flags *pflag.FlagSet) error {
	values := map[string]string{}
	for flag, given := range t.reach {
		for _, value := range *given {
			values[flag] = value
		}
	}
	o, err := endpointOptions(values)
	if err == nil && !o.NeedsKubeconfig() && flags.Changed(clientcmd.FlagBearerToken) {
		err = errors.New("--token is for the API server; a token for mcpres goes in --token-file")
	}
	t.places = []place{{kube: t.kube, endpoint: o}}
	return err
}

func (t *target) resolveClusters(flags *pflag.FlagSet) error {
	if i := slices.IndexFunc(oneClusterFlags, flags.Changed); i >= 0 {
		return fmt.Errorf("--clusters excludes --%s, which would apply to them all; each context of the kubeconfig has its own", oneClusterFlags[i])
	}
	choices, err := clusters.Parse(strings.Join(t.lists, ","))
	if err != nil {
		return fmt.Errorf("--clusters: %w", err)
	}
	t.places = nil
	for _, choice := range choices {
		if choice.URL != "" && t.local.enabled {
			return fmt.Errorf("--local needs a context for %s, not a URL", choice.Name)
		}
		values, err := t.valuesFor(choice, choices)
		if err != nil {
			return err
		}
		p := place{name: choice.Name, kube: &kubeFlags{rules: t.kube.rules, overrides: t.kube.overrides}}
		p.kube.overrides.CurrentContext = choice.Context
		if p.endpoint, err = endpointOptions(values); err != nil {
			return fmt.Errorf("%s: %w", choice.Name, err)
		}
		t.places = append(t.places, p)
	}
	return nil
}

// valuesFor returns the flags' values for one of the clusters. It sees to it that no token goes to any
// cluster but its own: a file must say whose it is, and none is minted for a URL that has no context.
func (t *target) valuesFor(choice clusters.Choice, all []clusters.Choice) (map[string]string, error) {
	forAll, own := map[string]string{}, map[string]string{}
	for flag, given := range t.reach {
		needsContext := flag != flagTokenFile && flag != flagCAFile
		for _, value := range *given {
			name, rest := cutCluster(value)
			switch {
			case name == "" && (flag == flagTokenFile || flag == flagURL):
				return nil, fmt.Errorf("with --clusters, --%[1]s must say which cluster it is for, as in --%[1]s %s=…", flag, choice.Name)
			case name != "" && !slices.ContainsFunc(all, func(c clusters.Choice) bool { return c.Name == name }):
				return nil, fmt.Errorf("--%s is for %s, which --clusters does not have", flag, name)
			case name == choice.Name && needsContext && choice.Context == "":
				return nil, fmt.Errorf("--%s needs a context for %s; use --clusters %[2]s=CONTEXT --url %[2]s=URL", flag, name)
			case name == choice.Name:
				own[flag] = rest
			case name == "" && (!needsContext || choice.Context != ""):
				forAll[flag] = value
			}
		}
	}
	// Whom to be in one cluster replaces whom to be in all.
	if cmp.Or(own[flagTokenFile], own[flagServiceAccount], own[flagIdentity]) != "" {
		delete(forAll, flagIdentity)
		delete(forAll, flagServiceAccount)
	}
	if choice.URL != "" {
		own[flagURL] = choice.URL
	}
	maps.Copy(forAll, own)
	return forAll, nil
}

// cutCluster parts NAME=VALUE. Of a value that is for all clusters, such as a path, the name is "".
func cutCluster(value string) (name, rest string) {
	name, rest, found := strings.Cut(value, "=")
	if !found || name == "" || strings.ContainsAny(name, `/\:`) {
		return "", value
	}
	return strings.ToLower(strings.TrimSpace(name)), rest
}

// endpointOptions checks the values of one cluster's flags.
func endpointOptions(values map[string]string) (o endpoint.Options, err error) {
	o = endpoint.Options{
		URL: values[flagURL], Service: values[flagService], Identity: endpoint.Identity(strings.ToLower(strings.TrimSpace(values[flagIdentity]))),
		ServiceAccount: values[flagServiceAccount], Audience: values[flagAudience], TokenFile: values[flagTokenFile], CAFile: values[flagCAFile],
	}
	for _, flag := range []string{flagURL, flagTokenFile, flagServiceAccount, flagIdentity} {
		// An unset shell variable must not turn into another endpoint or another caller.
		if value, given := values[flag]; given && strings.TrimSpace(value) == "" {
			return o, fmt.Errorf("--%s must not be empty", flag)
		}
	}
	switch {
	case o.Identity != "" && !slices.Contains(identities, string(o.Identity)):
		err = fmt.Errorf("--identity must be one of %s", strings.Join(identities, ", "))
	case o.URL != "" && o.Service != "":
		err = errors.New("--url and --service exclude each other")
	case o.TokenFile != "" && (o.ServiceAccount != "" || o.Audience != ""):
		err = errors.New("--token-file excludes --service-account and --audience")
	case o.Identity != "" && (o.ServiceAccount != "" || o.TokenFile != ""):
		err = errors.New("--identity excludes --service-account and --token-file")
	case o.URL != "":
		_, err = endpoint.ParseURL(o.URL)
	}
	return o, err
}
