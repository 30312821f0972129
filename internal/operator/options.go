package operator

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/access/auth"
	"github.com/mcpres/mcpres/internal/access/login"
	"github.com/mcpres/mcpres/internal/source/grant/clusterscope"
	"github.com/mcpres/mcpres/internal/source/grant/egress"
	"github.com/mcpres/mcpres/internal/source/grant/volume"
	"github.com/mcpres/mcpres/internal/source/metrics/promclient"
	"github.com/mcpres/mcpres/mcpserver"
)

const (
	authKubernetes = "kubernetes"
	authNone       = "none"
	// off is the bind address that turns a listener off.
	off = "0"
)

// Options are the flags of `mcpres serve`. AddFlags sets their defaults, and documents them.
type Options struct {
	MCPAddress, HealthAddress, MetricsAddress, PprofAddress string

	ClusterName string

	LeaderElect bool
	Lease       types.NamespacedName

	Auth, Audience string
	OIDC           auth.OIDCOptions
	OIDCScopes     []string
	PublicURL      string

	KubeconfigLogins bool
	MaxLoginAge      time.Duration

	SelfServiceAccount string
	SelfServiceRoles   []string
	AutoExposeSelector string

	Namespaces, SharedURINamespaces []string
	Volumes                         volume.Grants
	Egress                          egress.Grants
	ClusterScoped                   clusterscope.Grants

	Prometheus promclient.Options

	Limits         access.Limits
	MaxConnections int
	CacheSize      resource.QuantityValue

	TLSCertFile, TLSKeyFile, TLSCAFile string
	CAConfigMap                        string
	AllowedOrigins, AllowedHosts       []string

	PeerService, PeerTokenFile, Replica string
	ShutdownDelay, KeepAlive            time.Duration

	LogLevel string
	// Log gets the logs and the audit lines. It is not a flag, and defaults to standard error.
	Log io.Writer
}

// Parse returns the Options for some flags.
func Parse(args ...string) (Options, error) {
	var options Options
	flags := pflag.NewFlagSet("serve", pflag.ContinueOnError)
	options.AddFlags(flags)
	err := flags.Parse(args)
	return options, err
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.MCPAddress, "mcp-bind-address", ":8080", "Address of the MCP endpoint, /mcp.")
	flags.StringVar(&o.HealthAddress, "health-probe-bind-address", ":8081", "Address of /healthz and /readyz; 0 turns them off.")
	flags.StringVar(&o.MetricsAddress, "metrics-bind-address", off, "Address of /metrics; 0 turns it off.")
	flags.StringVar(&o.PprofAddress, "pprof-bind-address", off, "Address of /debug/pprof/, which asks for no token; 0 turns it off.")

	flags.StringVar(&o.ClusterName, "cluster-name", "", "A name for this cluster, such as prod, in the server's instructions and the tools' results.")

	flags.BoolVar(&o.LeaderElect, "leader-elect", false, "Elect the one replica that writes status and history. Every replica serves.")
	flags.StringVar(&o.Lease.Namespace, "leader-election-namespace", "", "Namespace of the Lease and of the stored history (default: the pod's, else the kubeconfig's).")
	flags.StringVar(&o.Lease.Name, "leader-election-id", "mcpres", "Name of the Lease.")

	flags.StringVar(&o.Auth, "auth", authKubernetes, "How callers are checked: kubernetes, or none to let anyone who can connect read everything.")
	flags.StringVar(&o.Audience, "audience", "mcpres", "Audience that ServiceAccount tokens must have.")
	flags.BoolVar(&o.KubeconfigLogins, "kubeconfig-logins", false, "Also let people read under their own name, with only a kubeconfig.")
	flags.DurationVar(&o.MaxLoginAge, "max-login-age", login.MaxAge, "The longest that such a login is trusted, up to an hour.")
	flags.StringVar(&o.OIDC.Issuer, "oidc-issuer-url", "", "Also accept the JWT access tokens of this OIDC issuer.")
	flags.StringVar(&o.OIDC.Audience, "oidc-audience", "", "Audience that the issuer's tokens must have.")
	flags.StringVar(&o.OIDC.CAFile, "oidc-ca-file", "", "PEM certificates that verify the issuer (default: the system's).")
	flags.StringVar(&o.OIDC.UsernameClaim, "oidc-username-claim", "sub", "Claim that holds the user's name.")
	flags.StringVar(&o.OIDC.UsernamePrefix, "oidc-username-prefix", "", "Prefix of the issuer's users in RBAC, such as oidc:. Required with an issuer.")
	flags.StringVar(&o.OIDC.GroupsClaim, "oidc-groups-claim", "", "Claim that holds the user's groups.")
	flags.StringVar(&o.OIDC.GroupsPrefix, "oidc-groups-prefix", "", "Prefix of the issuer's groups in RBAC. Required with a groups claim.")
	flags.StringSliceVar(&o.OIDCScopes, "oidc-scopes", nil, "Scopes that clients are told to ask the issuer for.")
	flags.StringVar(&o.PublicURL, "public-url", "", "The endpoint's URL as clients know it, ending in /mcp. Required with an issuer.")

	flags.StringSliceVar(&o.Namespaces, "namespaces", []string{"*"}, "Namespaces whose McpResources are served; * is all.")
	flags.StringSliceVar(&o.SharedURINamespaces, "shared-uri-namespaces", []string{"*"}, "Namespaces that may declare a URI whose host is not their own name; * is all.")
	flags.StringVar(&o.SelfServiceAccount, "self-service-account", "", "NAMESPACE/NAME of the operator's ServiceAccount. With it, a namespace is also served once it binds the first of --self-service-roles to that account.")
	flags.StringSliceVar(&o.SelfServiceRoles, "self-service-roles", []string{"mcpres-sources", "mcpres-usage"}, "ClusterRoles that a namespace binds to opt in, each under its own name. Only the first is required.")
	flags.StringVar(&o.AutoExposeSelector, "auto-expose-selector", "", "Create the standard McpResources in each served namespace whose labels match this selector, such as tier=app.")
	flags.Var(&o.Volumes, "volume", "Grant a directory, as NAMESPACE/NAME=PATH; the namespace may be *. Repeatable.")
	flags.Var(&o.Egress, "egress", "Grant a host, *.suffix, address or CIDR, as NAMESPACE=DESTINATION; the namespace may be *. Repeatable.")
	flags.Var(&o.ClusterScoped, "cluster-scoped", "Grant a cluster-scoped kind, as NAMESPACE=RESOURCE; either may be *. Repeatable.")
	o.Prometheus.AddFlags(flags)

	flags.Float64Var(&o.Limits.Rate, "rate-limit", 100, "Requests a second per caller, in bursts of twice that; 0 lifts every per-caller limit.")
	flags.IntVar(&o.Limits.Requests, "max-requests", 200, "Requests under way per caller.")
	flags.IntVar(&o.Limits.Sessions, "max-sessions", 100, "Legacy sessions per caller.")
	flags.IntVar(&o.Limits.Streams, "max-streams", 100, "Notification streams and waits per caller.")
	flags.IntVar(&o.Limits.Subscriptions, "max-subscriptions", 1000, "Subscriptions to a URI per caller.")
	flags.IntVar(&o.Limits.Queries, "max-queries", 4, "PromQL queries under way per caller.")
	flags.IntVar(&o.MaxConnections, "max-connections", 20_000, "Connections to the MCP endpoint, of all callers together. Further ones wait.")
	o.CacheSize.Quantity = resource.MustParse("64Mi")
	flags.Var(&o.CacheSize, "cache-size", "Memory for fetched objects and redacted content.")

	flags.StringVar(&o.TLSCertFile, "tls-cert-file", "", "Serve the MCP endpoint over TLS with this certificate, which is reloaded when it changes.")
	flags.StringVar(&o.TLSKeyFile, "tls-key-file", "", "The certificate's private key.")
	flags.StringVar(&o.TLSCAFile, "tls-ca-file", "", "PEM certificates by which replicas verify each other (default: the system's and the certificate file).")
	flags.StringVar(&o.CAConfigMap, "publish-ca", "", "NAMESPACE/NAME of a ConfigMap in which to keep the certificates that verify the endpoint, for the CLI.")
	flags.StringSliceVar(&o.AllowedOrigins, "allowed-origins", nil, "Origins that may call from a browser, besides loopback.")
	flags.StringSliceVar(&o.AllowedHosts, "allowed-hosts", nil, "With --auth=none, the Host headers that are served, besides loopback.")

	flags.StringVar(&o.PeerService, "peer-service", "", "NAMESPACE/NAME of the Service whose endpoints are the replicas. Needed to run more than one.")
	flags.StringVar(&o.PeerTokenFile, "peer-token-file", "", "The operator's ServiceAccount token for the audience mcpres-peer. Required with --peer-service.")
	flags.StringVar(&o.Replica, "replica-name", "", "This replica's pod name (default: the host name).")
	flags.DurationVar(&o.ShutdownDelay, "shutdown-delay", 0, "How long to go on serving, unready, after being told to stop.")
	flags.DurationVar(&o.KeepAlive, "stream-keep-alive", 15*time.Second, "How often a comment is written to each stream, to outlast proxies' idle timeouts.")
	flags.StringVar(&o.LogLevel, "log-level", "info", "debug, info or error. Audit lines are written at every level.")
}

// Settings are what Options come to once checked.
type Settings struct {
	Options

	level slog.Level
	oauth *mcpserver.OAuth
	// autoExpose is nil unless its flag is set.
	autoExpose labels.Selector
	// prometheus is nil unless a server is named.
	prometheus *promclient.Client

	peerService, selfServiceAccount, caConfigMap types.NamespacedName
}

// Settle checks the options against each other, and builds what they name.
func (o Options) Settle() (Settings, error) { return o.settle(nil) }

// settle is Settle for a Prometheus that may be reached through this API server.
func (o Options) settle(apiServer *rest.Config) (s Settings, err error) {
	s = Settings{Options: o}
	s.Auth = strings.ToLower(o.Auth)
	s.AllowedOrigins, s.AllowedHosts, s.OIDCScopes = tidy(o.AllowedOrigins), tidy(o.AllowedHosts), tidy(o.OIDCScopes)
	if s.Log == nil {
		s.Log = os.Stderr
	}
	if s.Replica == "" {
		if s.Replica, err = os.Hostname(); err != nil {
			return s, err
		}
	}
	if s.Namespaces, err = namespaces("--namespaces", o.Namespaces); err != nil {
		return s, err
	}
	if s.SharedURINamespaces, err = namespaces("--shared-uri-namespaces", o.SharedURINamespaces); err != nil {
		return s, err
	}
	switch {
	case s.level.UnmarshalText([]byte(o.LogLevel)) != nil:
		return s, errors.New("--log-level must be debug, info or error")
	case s.Auth != authKubernetes && s.Auth != authNone:
		return s, errors.New("--auth must be kubernetes or none")
	case o.ClusterName != "" && len(validation.IsValidLabelValue(o.ClusterName)) > 0:
		return s, errors.New("--cluster-name must be at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end")
	case o.Audience == "":
		return s, errors.New("--audience must not be empty")
	case len(s.Namespaces) == 0:
		return s, errors.New("--namespaces must name a namespace, or * for all")
	case o.Limits.Rate < 0:
		return s, errors.New("--rate-limit must not be negative")
	case min(o.Limits.Requests, o.Limits.Sessions, o.Limits.Streams, o.Limits.Subscriptions, o.Limits.Queries, o.MaxConnections) < 1:
		return s, errors.New("each --max-* flag must be at least 1; --rate-limit=0 lifts those per caller")
	case o.CacheSize.Sign() <= 0 || o.KeepAlive <= 0:
		return s, errors.New("--cache-size and --stream-keep-alive must be more than 0")
	case (o.TLSCertFile == "") != (o.TLSKeyFile == ""):
		return s, errors.New("--tls-cert-file and --tls-key-file go together")
	case o.PeerService != "" && (!parseName(o.PeerService, &s.peerService) || o.PeerTokenFile == ""):
		return s, errors.New("--peer-service must be NAMESPACE/NAME, and needs --peer-token-file")
	case o.LeaderElect && o.Lease.Namespace == "":
		return s, errors.New("--leader-elect needs --leader-election-namespace")
	}
	if err := s.settleTeams(); err != nil {
		return s, err
	}
	if s.prometheus, err = promclient.New(o.Prometheus, apiServer); err != nil {
		return s, err
	}
	s.oauth, err = s.settleOAuth()
	return s, err
}

func (s *Settings) settleTeams() (err error) {
	if selector := strings.TrimSpace(s.AutoExposeSelector); selector != "" {
		if s.autoExpose, err = labels.Parse(selector); err != nil {
			return fmt.Errorf("--auto-expose-selector: %w", err)
		}
	}
	const maxRoles = 8 // as in status.optIn
	s.SelfServiceRoles = tidy(s.SelfServiceRoles)
	switch {
	case s.KubeconfigLogins && s.Auth == authNone:
		return errors.New("--kubeconfig-logins cannot be used with --auth=none")
	case s.KubeconfigLogins && (s.MaxLoginAge < time.Second || s.MaxLoginAge > login.MaxAge):
		return errors.New("--max-login-age must be from 1s to 1h")
	case s.SelfServiceAccount != "" && !parseName(s.SelfServiceAccount, &s.selfServiceAccount):
		return errors.New("--self-service-account must be NAMESPACE/NAME")
	case s.SelfServiceAccount != "" && slices.Contains(s.Namespaces, "*"):
		return errors.New("--self-service-account needs --namespaces to name those that are served without opting in, not *")
	case s.SelfServiceAccount != "" && (len(s.SelfServiceRoles) == 0 || len(s.SelfServiceRoles) > maxRoles):
		return fmt.Errorf("--self-service-roles must name 1 to %d ClusterRoles", maxRoles)
	case s.CAConfigMap != "" && (!parseName(s.CAConfigMap, &s.caConfigMap) || s.TLSCertFile == ""):
		return errors.New("--publish-ca must be NAMESPACE/NAME, and needs --tls-cert-file")
	}
	return nil
}

// parseName reads NAMESPACE/NAME, and reports whether it is one.
func parseName(text string, into *types.NamespacedName) bool {
	into.Namespace, into.Name, _ = strings.Cut(text, "/")
	return len(validation.IsDNS1123Label(into.Namespace))+len(validation.IsDNS1123Subdomain(into.Name)) == 0
}

func (s Settings) settleOAuth() (*mcpserver.OAuth, error) {
	if s.OIDC.Issuer == "" {
		return nil, nil
	}
	if s.Auth == authNone {
		return nil, errors.New("--oidc-issuer-url cannot be used with --auth=none")
	}
	if err := s.OIDC.Validate(); err != nil {
		return nil, err
	}
	public, err := url.Parse(s.PublicURL)
	if err != nil || public.Host == "" || public.Scheme != "https" && public.Scheme != "http" || public.Fragment != "" {
		return nil, errors.New("--oidc-issuer-url needs --public-url, such as https://mcp.example.com/mcp")
	}
	return &mcpserver.OAuth{PublicURL: public, Issuer: s.OIDC.Issuer, Scopes: s.OIDCScopes}, nil
}

func namespaces(flag string, typed []string) ([]string, error) {
	names := tidy(typed)
	for i, name := range names {
		if names[i] = strings.ToLower(name); name != "*" && len(validation.IsDNS1123Label(names[i])) > 0 {
			return nil, fmt.Errorf("%s: %q is not a valid namespace name", flag, name)
		}
	}
	return names, nil
}

// tidy allows for "a, b," in a comma-separated flag.
func tidy(list []string) []string { return strings.Fields(strings.Join(list, " ")) }
