package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/uri"
	"github.com/mcpres/mcpres/internal/cli/endpoint"
	"github.com/mcpres/mcpres/internal/cli/manifest"
	"github.com/mcpres/mcpres/internal/cli/rpc"
	"github.com/mcpres/mcpres/internal/kube/discover"
	"github.com/mcpres/mcpres/internal/operator"
	"github.com/mcpres/mcpres/internal/resource/expose"
)

// installFlags say how to reach an install and whom to be there, so --local has no use for them.
var installFlags = []string{flagURL, flagService, flagServiceAccount, flagAudience, flagTokenFile, flagCAFile, flagIdentity}

const (
	flagAllNamespaces = "all-namespaces"
	discoveryTimeout  = 3 * time.Second
)

// localFlags are --local and the flags that go with it.
type localFlags struct {
	enabled bool

	flags    *pflag.FlagSet
	files    *repeated
	selector selectorFlag
	without  expose.Without
	logFile  pathFlag
	options  operator.LocalOptions

	// Files are opened once, however many clusters are.
	manifests func() (*manifest.Set, error)
	log       func() (io.Writer, error)
}

func addLocalFlags(cmd *cobra.Command) *localFlags {
	l := &localFlags{flags: pflag.NewFlagSet("", pflag.ContinueOnError), files: newFilesFlag()}
	l.manifests = sync.OnceValues(func() (*manifest.Set, error) { return readManifests(cmd, l.files.typed) })
	l.log = sync.OnceValues(func() (io.Writer, error) {
		if l.logFile == "" {
			return io.Discard, nil
		}
		return os.OpenFile(string(l.logFile), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	})
	cmd.Flags().BoolVar(&l.enabled, "local", false, "Work without an install: serve the namespaces of -n a,b or -A from this process, with your own permissions")
	// Persistent, so that a command's own flag of this name takes its place.
	cmd.PersistentFlags().BoolP(flagAllNamespaces, "A", false, "With --local, serve every namespace")
	l.flags.VarP(l.files, "filename", "f", "With --local, serve the McpResources of this file or directory instead, or of - for stdin. Repeatable")
	l.flags.VarP(&l.selector, "selector", "l", "With --local, serve only the objects that this matches, such as team=payments")
	l.flags.Var(&l.without, "without", "With --local, leave out some of "+strings.Join(expose.PartNames(), ", "))
	l.flags.BoolVar(&l.options.PatternsOnly, "patterns-only", false,
		"With --local, serve logs even if you may not read Secrets. Secret values that do not look like credentials are then not redacted")
	l.flags.Var(grantFlag(&l.options.ClusterScoped, nil), "cluster-scoped", "With --local, show a cluster-scoped kind such as nodes; either side may be *. Repeatable")
	l.flags.Var(grantFlag(&l.options.Volumes, absoluteVolume), "volume", "With --local, let the McpResources of -f read a directory. Repeatable")
	l.flags.Var(grantFlag(&l.options.Egress, nil), "egress", "With --local, let the McpResources of -f reach a host. Repeatable")
	l.flags.Var(&l.logFile, "log-file", "With --local, append an audit line for each read, and any errors, to this file")
	l.options.Prometheus.AddFlags(l.flags)
	cmd.Flags().AddFlagSet(l.flags)
	complete(cmd, "without", cobra.FixedCompletions(expose.PartNames(), cobra.ShellCompDirectiveNoFileComp))
	return l
}

// check refuses the flags that would otherwise have no effect.
func (l *localFlags) check(cmd *cobra.Command) (err error) {
	given := cmd.Flags().Changed
	switch {
	case !l.enabled:
		l.flags.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed {
				err = fmt.Errorf("--%s needs --local", flag.Name)
			}
		})
	case slices.ContainsFunc(installFlags, given):
		err = fmt.Errorf("--local and --%s exclude each other", installFlags[slices.IndexFunc(installFlags, given)])
	case given("filename") && (given("selector") || given("without")):
		err = errors.New("--selector and --without do not narrow the McpResources of -f; edit those")
	case slices.Contains(l.files.typed, manifest.Stdin) && (cmd.Name() == "connect" || cmd.Name() == "config"):
		err = errors.New("-f - cannot be used here, since an MCP client talks to connect on its standard input; name a file")
	}
	if err != nil {
		return usageError(cmd, err)
	}
	return nil
}

// open starts to serve one cluster, until the command's context ends. clusterName may be "".
func (l *localFlags) open(cmd *cobra.Command, kubeconfig endpoint.Kubeconfig, clusterName string) (rpc.Endpoint, error) {
	config, namespace, err := kubeconfig()
	if err != nil {
		return nil, err
	}
	options := l.options
	if err := l.choose(cmd, &options, config, namespace, clusterName); err != nil {
		return nil, err
	}
	options.ClusterName = clusterName
	options.Unreadable = func(resource *v1alpha1.McpResource, why *failure.Error) {
		cmd.PrintErrf("warning: %s: %v\n", strings.TrimPrefix(clusterName+"+"+resource.EffectiveURI(), "+"), why)
	}
	if options.Log, err = l.log(); err != nil {
		return nil, fmt.Errorf("--log-file: %w", err)
	}
	local, err := operator.StartLocal(cmd.Context(), config, options)
	if err != nil {
		return nil, err
	}
	return local, nil
}

func checkNamespace(name string) error {
	if invalidNamespace(name) {
		return fmt.Errorf("%q is not a valid namespace name: use up to 63 lower-case letters, digits and '-'", name)
	}
	return nil
}

// allNamespaces reports whether -A was given. As with kubectl, it overrides -n.
func allNamespaces(cmd *cobra.Command) bool {
	all, _ := cmd.Flags().GetBool(flagAllNamespaces)
	return all
}

// choose sets what to serve: the files, else all namespaces, those of -n, those of the URIs among the
// arguments, or the context's.
func (l *localFlags) choose(cmd *cobra.Command, options *operator.LocalOptions, config *rest.Config, contextNamespace, clusterName string) (err error) {
	standard := l.standard(cmd.Context(), config)
	// An unset shell variable must not turn into another namespace, so an empty -n is checked too.
	flag := cmd.Flag(clientcmd.FlagNamespace)
	if flag.Changed {
		contextNamespace = flag.Value.String()
	}
	if len(l.files.typed) > 0 {
		options.Resources, err = l.fromFiles(cmd, contextNamespace)
		return err
	}
	if allNamespaces(cmd) {
		options.EveryNamespace = standard
		return l.addPlatform(options)
	}
	namespaces := strings.Split(contextNamespace, ",")
	if hosts := uriHosts(cmd.Flags().Args(), clusterName); !flag.Changed && len(hosts) > 0 {
		namespaces = hosts
	}
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(namespaces))) {
		if err := checkNamespace(namespace); err != nil {
			return err
		}
		options.Resources = append(options.Resources, standard(namespace)...)
	}
	if slices.Contains(namespaces, metav1.NamespaceSystem) {
		return l.addPlatform(options)
	}
	return nil
}

// standard returns what makes the McpResources that expose would write for a namespace.
func (l *localFlags) standard(ctx context.Context, config *rest.Config) func(namespace string) []*v1alpha1.McpResource {
	found := sync.OnceValue(func() *discover.Kinds {
		quick := rest.CopyConfig(config)
		quick.Timeout = discoveryTimeout
		// A cluster that is away must not stop the others. Reads say that it is, and which kinds they checked.
		kinds, _ := discover.Find(ctx, quick, nil)
		return kinds
	})
	return func(namespace string) []*v1alpha1.McpResource {
		resources := expose.Namespace(namespace, l.selector.parsed, l.without).Wanted
		expose.AddKinds(resources, found().In(ctx, namespace))
		return resources
	}
}

// addPlatform also serves what `expose cluster` writes, unless a selector confines all that is served.
func (l *localFlags) addPlatform(options *operator.LocalOptions) error {
	if l.selector.parsed != nil {
		return nil
	}
	options.Resources = append(options.Resources, expose.Cluster(l.without).Wanted...)
	return options.ClusterScoped.Set(metav1.NamespaceSystem + "=*")
}

// uriHosts returns the hosts of the URIs that are for this cluster.
func uriHosts(addresses []string, clusterName string) (hosts []string) {
	for _, address := range addresses {
		address = strings.ToLower(strings.TrimSpace(address))
		if host := uri.Host(address); !invalidNamespace(host) && (clusterName == "" || strings.HasPrefix(address, clusterName+"+")) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// fromFiles returns all McpResources of the files or, if anything in them is wrong, none.
func (l *localFlags) fromFiles(cmd *cobra.Command, namespace string) ([]*v1alpha1.McpResource, error) {
	if err := checkNamespace(namespace); err != nil {
		return nil, err
	}
	set, err := l.manifests()
	if err != nil {
		return nil, err
	}
	install := install{namespace: namespace, onlyNamespace: cmd.Flags().Changed(clientcmd.FlagNamespace), served: everyNamespace, sharing: everyNamespace}
	resources, findings, err := install.validate(cmd.Context(), set)
	if err != nil || len(findings) == 0 {
		return resources, err
	}
	var text strings.Builder
	for _, finding := range findings {
		text.WriteString("\n" + finding.String())
	}
	return nil, fmt.Errorf("the files cannot be served:%s", &text)
}

func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil && path != manifest.Stdin {
		return whole
	}
	return path
}

func absoluteVolume(grant string) string {
	name, path, _ := strings.Cut(grant, "=")
	return name + "=" + absolute(path)
}
