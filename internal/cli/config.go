package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/mcpres/mcpres/internal/base/plainjson"
	"github.com/mcpres/mcpres/internal/cli/endpoint"
)

// mcpClient says how one client is configured.
type mcpClient struct {
	// file is where the snippet goes.
	file string
	// section is the key above the servers.
	section string
	// stdioType and httpType are the values of "type", for the clients that have the key.
	stdioType, httpType string
	// desktop clients are started without the shell's PATH, and cannot reach a private URL.
	desktop bool
	toml    bool
}

var mcpClients = map[string]mcpClient{
	"claude-code":    {file: ".mcp.json in the project", section: "mcpServers", httpType: "http"},
	"claude-desktop": {file: "claude_desktop_config.json", section: "mcpServers", desktop: true},
	"cursor":         {file: ".cursor/mcp.json", section: "mcpServers"},
	"vscode":         {file: ".vscode/mcp.json", section: "servers", stdioType: "stdio", httpType: "http"},
	"codex":          {file: "~/.codex/config.toml", section: "mcp_servers", toml: true},
	"gemini-cli":     {file: "~/.gemini/settings.json", section: "mcpServers", httpType: "http"},
}

// serverSettings are a client's settings for one MCP server.
type serverSettings struct {
	Type    string            `json:"type,omitempty"`
	URL     string            `json:"url,omitempty"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
}

// serverName is what every client accepts as a name, and TOML as a bare key.
var serverName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

func newConfig() *cobra.Command {
	names := slices.Sorted(maps.Keys(mcpClients))
	cmd := &cobra.Command{
		Use:   "config CLIENT",
		Short: "Print the settings that connect an MCP client to mcpres",
		Long: "Print the settings that connect an MCP client to mcpres.\n\nCLIENT is one of " + strings.Join(names, ", ") + `.
The settings run 'mcpres connect' with the flags given here, and name the current context, so that
the assistant stays with this cluster when you switch to another.`,
		Example: `  mcpres config claude-code > .mcp.json
  mcpres config cursor --context staging --name staging
  mcpres config codex --clusters prod=gke_shop_prod,staging`,
		Args:      arguments(cobra.MinimumNArgs(1), "one of "+strings.Join(names, ", ")),
		ValidArgs: names,
	}
	target := addTargetFlags(cmd)
	name := cmd.Flags().String("name", "mcpres", "The server's name in the client")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, ok := findClient(strings.Join(args, " "))
		if !ok {
			return fmt.Errorf("unknown client %q; choose one of %s", strings.Join(args, " "), strings.Join(names, ", "))
		}
		if !serverName.MatchString(*name) {
			return errors.New("--name may hold only letters, digits, '-' and '_'")
		}
		settings, err := client.settings(target, cmd)
		if err != nil {
			return err
		}
		cmd.PrintErrf("Add this to %s:\n", client.file)
		if client.toml {
			return printTOML(cmd.OutOrStdout(), client.section+"."+*name, settings)
		}
		return printData(cmd.OutOrStdout(), formatJSON, map[string]map[string]serverSettings{client.section: {*name: settings}})
	}
	return cmd
}

// findClient takes a name as people write it: "VS Code", "Claude_Code", "gemini".
func findClient(typed string) (mcpClient, bool) {
	squeeze := strings.NewReplacer("-", "", "_", "", " ", "", "cli", "").Replace
	for name, client := range mcpClients {
		if squeeze(name) == squeeze(strings.ToLower(typed)) {
			return client, true
		}
	}
	return mcpClient{}, false
}

func (c mcpClient) settings(target *target, cmd *cobra.Command) (serverSettings, error) {
	flags := cmd.Flags()
	if o := target.places[0].endpoint; !target.several() && o.URL != "" && o == (endpoint.Options{URL: o.URL}) && !c.desktop {
		url, err := endpoint.ParseURL(o.URL)
		return serverSettings{Type: c.httpType, URL: url}, err
	}

	args, err := connectArguments(flags, target.several())
	if err != nil {
		return serverSettings{}, err
	}
	settings := serverSettings{Type: c.stdioType, Args: args, Env: map[string]string{}}
	inKubeconfig := slices.DeleteFunc(slices.Clone(target.places), func(p place) bool { return !p.endpoint.NeedsKubeconfig() })
	if settings.Command, err = c.command(); err != nil || len(inKubeconfig) == 0 {
		return settings, err
	}

	kubeconfig, err := target.kube.loader().RawConfig()
	if err != nil {
		return serverSettings{}, err
	}
	for _, p := range inKubeconfig {
		if chosen := p.kube.overrides.CurrentContext; chosen == "" && kubeconfig.CurrentContext != "" {
			settings.Args = append(settings.Args, "--context="+kubeconfig.CurrentContext)
		} else if chosen != "" && kubeconfig.Contexts[chosen] == nil {
			return serverSettings{}, fmt.Errorf("the kubeconfig has no context %q\nSee which it has: kubectl config get-contexts", chosen)
		}
	}
	// With files, a namespace would leave out those of the others.
	if target.local.enabled && !target.several() && !flags.Changed(clientcmd.FlagNamespace) && !flags.Changed("filename") && !allNamespaces(cmd) {
		namespace, err := target.kube.namespace()
		if err != nil {
			return serverSettings{}, err
		}
		settings.Args = append(settings.Args, "--namespace="+namespace)
	}
	// Most clients start a server with almost no environment, and in a directory of their choice.
	if files := filepath.SplitList(os.Getenv(clientcmd.RecommendedConfigPathEnvVar)); len(files) > 0 && target.kube.rules.ExplicitPath == "" {
		files = slices.DeleteFunc(files, func(file string) bool { return file == "" })
		for i, file := range files {
			if files[i], err = filepath.Abs(file); err != nil {
				return serverSettings{}, err
			}
		}
		settings.Env[clientcmd.RecommendedConfigPathEnvVar] = strings.Join(files, string(filepath.ListSeparator))
	}
	// A plugin is found on the PATH, and so are the programs that it runs, such as gcloud.
	if c.desktop && slices.ContainsFunc(inKubeconfig, place.runsPlugin) {
		directories := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(directory string) bool { return !filepath.IsAbs(directory) })
		settings.Env["PATH"] = strings.Join(directories, string(filepath.ListSeparator))
	}
	return settings, nil
}

// runsPlugin reports whether the credential comes from a program that the kubeconfig names.
func (p place) runsPlugin() bool {
	config, _, err := p.kube.load()
	return err == nil && config.ExecProvider != nil
}

// command prefers the bare name, which works for everyone who shares a project's settings.
func (c mcpClient) command() (string, error) {
	name := filepath.Base(os.Args[0])
	path, err := exec.LookPath(name)
	if err != nil {
		return os.Executable()
	}
	if c.desktop {
		return path, nil
	}
	return name, nil
}

// connectArguments repeats the flags that were given, for a connect that runs in another directory.
func connectArguments(flags *pflag.FlagSet, several bool) ([]string, error) {
	args := []string{"connect"}
	var failures []error
	flags.Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if repeated, ok := flag.Value.(cobra.SliceValue); ok {
			values = repeated.GetSlice()
		}
		for _, value := range values {
			switch flag.Name {
			case "name":
				return
			case clientcmd.FlagBearerToken, clientcmd.FlagPassword:
				failures = append(failures, fmt.Errorf("--%s would put a credential in the client's settings; keep it in the kubeconfig", flag.Name))
			case flagTokenFile, flagCAFile, clientcmd.RecommendedConfigPathFlag, clientcmd.FlagCAFile, clientcmd.FlagCertFile, clientcmd.FlagKeyFile,
				"prometheus-token-file", "prometheus-password-file", "prometheus-ca-file":
				path := value
				if several && flag.Name != clientcmd.RecommendedConfigPathFlag {
					_, path = cutCluster(value)
				}
				whole, err := filepath.Abs(path)
				value, failures = strings.TrimSuffix(value, path)+whole, append(failures, err)
			}
			args = append(args, "--"+flag.Name+"="+value)
		}
	})
	return args, errors.Join(failures...)
}

// printTOML relies on JSON's strings and arrays of strings being TOML's too.
func printTOML(w io.Writer, table string, settings serverSettings) error {
	text := fmt.Sprintf("command = %s\nargs = %s\n", plainjson.Encode(settings.Command), plainjson.Encode(settings.Args))
	if settings.URL != "" {
		text = fmt.Sprintf("url = %s\n", plainjson.Encode(settings.URL))
	}
	for name, value := range settings.Env {
		text += fmt.Sprintf("env.%s = %s\n", name, plainjson.Encode(value))
	}
	_, err := fmt.Fprintf(w, "[%s]\n%s", table, text)
	return err
}
