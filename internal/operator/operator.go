// Package operator wires the parts together and runs them. The serve command, the demo, the tests and
// the benchmark all start mcpres through it.
package operator

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/access/auth"
	"github.com/mcpres/mcpres/internal/access/optin"
	"github.com/mcpres/mcpres/internal/base/metrics"
	"github.com/mcpres/mcpres/internal/base/version"
	"github.com/mcpres/mcpres/internal/diagnose/history"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/kube/leader"
	"github.com/mcpres/mcpres/internal/notify"
	"github.com/mcpres/mcpres/internal/notify/peer"
	"github.com/mcpres/mcpres/internal/redact/secrets"
	"github.com/mcpres/mcpres/internal/resource/registry"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/kinds"
	"github.com/mcpres/mcpres/mcpserver"
)

// operator is one replica.
type operator struct {
	Settings

	log      *slog.Logger
	metrics  *metrics.Metrics
	cluster  *kubewatch.Cluster
	history  *history.Manager
	secrets  *secrets.Store
	registry *registry.Registry
	// informers are the watches of McpResources and of the opt-in RoleBindings.
	informers kubewatch.Dependencies
	// optIns and logins are nil unless their flags are set.
	optIns *optin.Namespaces
	logins *auth.Logins

	// unreadableSecrets is set only by a Local.
	unreadableSecrets secrets.Unreadable
}

func (o *operator) kinds() map[v1alpha1.SourceType]source.Kind {
	return kinds.Build(kinds.Inputs{
		Cluster: o.cluster, History: o.history, Secrets: o.secretValues(), Volumes: &o.Volumes, Egress: &o.Egress, ClusterScoped: &o.ClusterScoped,
		Prometheus: o.prometheus,
	})
}

// secretValues returns the one store of Secret values, which the sources and the history share.
func (o *operator) secretValues() *secrets.Store {
	if o.secrets == nil {
		o.secrets = secrets.NewStore(o.cluster, o.unreadableSecrets)
	}
	return o.secrets
}

// newHistory keeps the history in the Lease's namespace, or in memory if there is none.
func (o *operator) newHistory(running context.Context) *history.Manager {
	store := history.InMemory()
	if o.Lease.Namespace != "" {
		store = history.InCluster(o.cluster, o.Lease)
	}
	// The registry is built later, from sources that need the history.
	served := func(namespace string) bool { return o.registry.Serves(namespace) }
	return history.New(running, history.Options{Cluster: o.cluster, Store: store, Secrets: o.secretValues(), Served: served})
}

// Logger returns the JSON logger that the options ask for.
func (s Settings) Logger() *slog.Logger {
	return slog.New(slog.NewJSONHandler(s.Log, &slog.HandlerOptions{Level: s.level}))
}

// Run serves until stop ends, and then shuts down in the order that fails no request: it turns unready
// and gives up the lease, goes on serving for the shutdown delay, ends the streams, and drains.
func Run(stop context.Context, config *rest.Config, s Settings) (err error) {
	o := &operator{Settings: s, log: s.Logger(), metrics: metrics.New()}
	running, halt := context.WithCancel(logr.NewContext(context.WithoutCancel(stop), logr.FromSlogHandler(o.log.Handler())))
	defer halt()
	streams, endStreams := context.WithCancel(running)
	defer endStreams()

	config = rest.CopyConfig(config)
	config.QPS, config.UserAgent = -1, "mcpres/"+version.String()
	if o.cluster, err = kubewatch.New(config, o.CacheSize.Value()/2); err != nil {
		return err
	}
	o.history, o.optIns = o.newHistory(running), o.newOptIns()
	handler, err := o.newHandler(running, streams)
	if err != nil {
		return err
	}
	lease := leader.New()
	manager, err := o.newManager(config, lease)
	if err != nil {
		return err
	}
	group, stop := errgroup.WithContext(stop)
	servers, err := o.listen(running, stop, handler)
	if err != nil {
		return err
	}

	group.Go(func() error {
		if !o.watchOptIns(running) {
			return nil
		}
		return manager.Start(running)
	})
	go o.cluster.CheckPermissions(running, kubewatch.PermissionsInterval)
	if o.logins != nil {
		go o.logins.DenyExpired(running, lease.Held)
	}
	if o.CAConfigMap != "" {
		go o.publishCA(running)
	}
	group.Go(func() error {
		term := logr.NewContext(stop, logr.FromContextOrDiscard(running))
		if !o.LeaderElect {
			lease.Lead(term)
			return nil
		}
		return lease.Campaign(term, o.cluster.Clientset.CoordinationV1(), o.Lease, o.Replica)
	})
	group.Go(func() error {
		// Until every McpResource is known, recording would take some histories for unwanted.
		select {
		case <-o.registry.WhenReady():
			lease.While(running, o.history.Record)
		case <-running.Done():
		}
		return nil
	})
	for _, server := range servers {
		group.Go(server.serve)
	}
	group.Go(func() error {
		defer halt()
		<-stop.Done()
		o.log.Info("shutting down")
		time.Sleep(o.ShutdownDelay)
		endStreams()
		for _, server := range servers {
			server.drain(running)
		}
		return nil
	})
	return group.Wait()
}

// newHandler builds the registry, the gate, and the routes of the MCP port.
func (o *operator) newHandler(running, streams context.Context) (*http.ServeMux, error) {
	peers := peer.New(running, o.cluster, o.peerOptions())
	options := registry.Options{
		Kinds: o.kinds(), Served: o.Namespaces, Sharing: o.SharedURINamespaces, SelfService: o.selfService(),
		CacheBytes: o.CacheSize.Value() / 2, Metrics: o.metrics, Watches: &o.informers,
	}
	o.registry = registry.New(running, options)
	mux := http.NewServeMux()
	var notifier *notify.Notifier
	if o.PeerService == "" {
		notifier = notify.New(running, o.registry, nil)
	} else {
		sync := peers.Sync(o.cluster, o.PeerTokenFile, callerName(o.newTokens(peer.Audience, nil, nil)), o.log)
		notifier = notify.New(running, o.registry, sync)
		sync.Register(mux, notifier)
	}
	o.metrics.Observe(func() uint64 { return o.cluster.CacheBytes() + o.registry.CacheBytes() }, o.registry.Reasons)
	for kind := range options.Kinds {
		o.metrics.Redactions.WithLabelValues(string(kind))
	}

	gate, err := o.newGate(running, notifier)
	if err != nil {
		return nil, err
	}
	mux.Handle("/", mcpserver.New(streams, gate, mcpserver.Options{
		AllowedOrigins: o.AllowedOrigins, CheckHost: o.Auth == authNone, AllowedHosts: o.AllowedHosts,
		ClusterName: o.ClusterName, OAuth: o.oauth, KeepAlive: o.KeepAlive, Replicas: peers, Metrics: o.metrics, Log: o.log,
	}))
	return mux, nil
}

func (o *operator) newGate(running context.Context, notifier *notify.Notifier) (*access.Gate, error) {
	options := access.Options{Registry: o.registry, Notifier: notifier, Limits: o.Limits, Metrics: o.metrics, Audit: o.Log}
	if o.Auth == authNone {
		o.log.Warn("authentication is off (--auth=none): anyone who can reach the endpoint can read every McpResource")
		options.Authenticator, options.Authorizer = auth.Open{}, auth.Open{}
		return access.New(options)
	}
	var issuer *auth.OIDC
	if o.oauth != nil {
		var err error
		if issuer, err = auth.NewOIDC(o.OIDC, o.log); err != nil {
			return nil, err
		}
	}
	if o.KubeconfigLogins {
		o.logins = auth.NewLogins(running, o.cluster, o.MaxLoginAge, o.log)
	}
	options.Authenticator, options.Authorizer = o.newTokens(o.Audience, issuer, o.logins), auth.NewReviews(running, o.cluster, o.log)
	return access.New(options)
}

func (o *operator) newTokens(audience string, issuer *auth.OIDC, logins *auth.Logins) *auth.Tokens {
	return auth.NewTokens(auth.TokenOptions{
		Reviews: o.cluster.Clientset.AuthenticationV1().TokenReviews(), Audience: audience, OIDC: issuer, Logins: logins,
		Throttle: o.Limits.Rate > 0, Log: o.log,
	})
}
