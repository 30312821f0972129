package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // for kubeconfigs with an auth provider, such as OIDC
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/resource/expose"
)

// kubeFlags are kubectl's flags.
type kubeFlags struct {
	rules     *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides
}

func addKubeFlags(cmd *cobra.Command) *kubeFlags {
	k := &kubeFlags{rules: clientcmd.NewDefaultClientConfigLoadingRules()}
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	clientcmd.BindOverrideFlags(&k.overrides, flags, names)
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = flag.Name != clientcmd.FlagContext && flag.Name != clientcmd.FlagNamespace
	})
	flags.StringVar(&k.rules.ExplicitPath, clientcmd.RecommendedConfigPathFlag, "", "The kubeconfig file. kubectl's other flags, such as --as, work too")
	cmd.Flags().AddFlagSet(flags)

	complete(cmd, clientcmd.FlagContext, func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		config, _ := k.loader().RawConfig()
		return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
	})
	complete(cmd, clientcmd.FlagNamespace, func(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		return k.names(cmd.Context(), corev1.SchemeGroupVersion.WithKind("Namespace"), ""), cobra.ShellCompDirectiveNoFileComp
	})
	return k
}

func (k *kubeFlags) loader() clientcmd.ClientConfig {
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(k.rules, &k.overrides)
}

// namespace returns that of -n, else the context's. Like kubectl, it needs no kubeconfig.
func (k *kubeFlags) namespace() (string, error) {
	namespace, _, err := k.loader().Namespace()
	if clientcmd.IsEmptyConfig(err) {
		return corev1.NamespaceDefault, nil
	}
	return namespace, err
}

func (k *kubeFlags) load() (*rest.Config, string, error) {
	config, err := k.loader().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("no kubeconfig names a cluster\nSet KUBECONFIG, or pass --kubeconfig FILE")
	}
	if err != nil {
		return nil, "", err
	}
	// The default of 5 a second would slow expose, and connect when a client sends many requests.
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	namespace, err := k.namespace()
	return config, namespace, err
}

// client returns a client of the API server, and the user's namespace.
func (k *kubeFlags) client(timeout time.Duration) (client.Client, string, error) {
	config, namespace, err := k.load()
	if err != nil {
		return nil, "", err
	}
	// Discovery takes no context.
	if config.Timeout == 0 {
		config.Timeout = timeout
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(rbacv1.AddToScheme(scheme), authorizationv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, "", err
	}
	c, err := client.New(config, client.Options{Scheme: scheme})
	return c, namespace, err
}

// The values of --output.
const (
	formatJSON  = "json"
	formatYAML  = "yaml"
	formatName  = "name"
	formatWide  = "wide"
	formatTable = "table"
)

// choice is a flag with a fixed set of values.
type choice struct {
	value   string
	allowed []string
}

func (c *choice) String() string { return c.value }

func (c *choice) Type() string { return strings.Join(c.allowed, "|") }

func (c *choice) Set(value string) error {
	if c.value = strings.ToLower(value); !slices.Contains(c.allowed, c.value) {
		return fmt.Errorf("must be one of %s", strings.Join(c.allowed, ", "))
	}
	return nil
}

func addChoiceFlag(cmd *cobra.Command, name, shorthand, usage string, allowed ...string) *choice {
	c := &choice{allowed: allowed}
	cmd.Flags().VarP(c, name, shorthand, usage)
	complete(cmd, name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp))
	return c
}

func addOutputFlag(cmd *cobra.Command, formats ...string) *choice {
	return addChoiceFlag(cmd, "output", "o", "The output format", formats...)
}

func printData[T any](w io.Writer, format string, data T) error {
	if format == formatJSON {
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(data)
	}
	// Not yaml.Marshal, which parses JSON as YAML and so fails on control characters that JSON allows.
	text, err := json.Marshal(data)
	if err != nil {
		return err
	}
	if text, err = yaml.JSONToYAML([]byte(escape(string(text)))); err != nil {
		return err
	}
	_, err = w.Write(text)
	return err
}

// repeated is a flag that may be given several times. With GetSlice, config hands each value on
// to connect.
type repeated struct {
	valueType string
	accept    func(string) error
	// portable, if set, rewrites a value for a program that runs in another directory.
	portable func(string) string

	typed []string
}

func newFilesFlag() *repeated {
	return &repeated{valueType: "PATH", portable: absolute, accept: notEmpty}
}

func notEmpty(value string) error {
	if value == "" {
		return errors.New("it must not be empty")
	}
	return nil
}

// grantFlag is one of serve's flags that grant something.
func grantFlag(grants pflag.Value, portable func(string) string) *repeated {
	return &repeated{valueType: grants.Type(), accept: grants.Set, portable: portable}
}

func (r *repeated) Set(value string) error {
	r.typed = append(r.typed, value)
	return r.accept(value)
}

func (r *repeated) GetSlice() (values []string) {
	for _, value := range r.typed {
		if r.portable != nil {
			value = r.portable(value)
		}
		values = append(values, value)
	}
	return values
}

func (r *repeated) String() string { return strings.Join(r.typed, ",") }

func (r *repeated) Type() string { return r.valueType }

// pathFlag is an absolute path, for the same reason.
type pathFlag string

func (p *pathFlag) Set(path string) error {
	*p = pathFlag(absolute(path))
	return notEmpty(path)
}

func (p *pathFlag) String() string { return string(*p) }

func (*pathFlag) Type() string { return "FILE" }

// selectorFlag is kubectl's -l.
type selectorFlag struct {
	typed  string
	parsed *metav1.LabelSelector
}

func (s *selectorFlag) Set(text string) (err error) {
	// kubectl would keep only the last, which here would expose what the first leaves out.
	if s.parsed != nil {
		return errors.New("give it once, with commas between its terms")
	}
	s.typed = text
	s.parsed, err = expose.ParseSelector(text)
	return err
}

func (s *selectorFlag) String() string { return s.typed }

func (*selectorFlag) Type() string { return "SELECTOR" }
