package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/metrics"
	"github.com/mcpres/mcpres/internal/base/version"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/redact/secrets"
	"github.com/mcpres/mcpres/internal/source/grant/clusterscope"
	"github.com/mcpres/mcpres/internal/source/grant/egress"
	"github.com/mcpres/mcpres/internal/source/grant/volume"
	"github.com/mcpres/mcpres/internal/source/metrics/promclient"
)

const (
	// reachTimeout is how long the API server may take to show that it is there, and reachedFor how
	// long that is believed.
	reachTimeout = 10 * time.Second
	reachedFor   = 5 * time.Second
)

// LocalOptions configure a Local.
type LocalOptions struct {
	// Resources are what is served. Each has a namespace.
	Resources []*v1alpha1.McpResource
	// EveryNamespace, if set, returns further ones for each namespace. Namespaces that are created later
	// are served too.
	EveryNamespace func(namespace string) []*v1alpha1.McpResource
	ClusterName    string

	Volumes       volume.Grants
	Egress        egress.Grants
	ClusterScoped clusterscope.Grants
	Prometheus    promclient.Options
	// PatternsOnly serves a pod's text even if its Secrets may not be read, and so cannot be taken out of it.
	PatternsOnly bool

	// Log gets the audit lines and the errors, if it is set.
	Log io.Writer
	// Unreadable is told once of each McpResource whose source cannot be read at the start.
	Unreadable func(*v1alpha1.McpResource, *failure.Error)
}

// Local is mcpres within a client's process, for the person whose kubeconfig it has. It is a replica
// without the controllers, the lease and the ports, so it needs no CRD and writes nothing. Its only
// caller is that person, whom the API server has already authorized for whatever a source can read.
type Local struct {
	*operator

	everyNamespace func(string) []*v1alpha1.McpResource
	transport      http.RoundTripper
	// record begins the history, and report tells Unreadable. Only the first call of each counts.
	record, report func()

	mu sync.Mutex // guards what follows
	// resources is replaced, never changed.
	resources []*v1alpha1.McpResource
	// created counts the McpResources so far, to give each its own UID.
	created int
	// namespaces are those that everyNamespace has been asked about.
	namespaces sets.Set[string]
	// reached is when the API server last answered.
	reached time.Time
}

// StartLocal returns a Local that serves until ctx ends.
func StartLocal(ctx context.Context, config *rest.Config, options LocalOptions) (*Local, error) {
	o, err := newLocalOperator(config, options)
	if err != nil {
		return nil, err
	}
	l := &Local{operator: o, everyNamespace: options.EveryNamespace}
	running := logr.NewContext(ctx, logr.FromSlogHandler(o.log.Handler()))
	for _, namespace := range namespacesOf(options.Resources) {
		if err := l.checkNamespace(ctx, namespace); err != nil {
			return nil, err
		}
		if l.everyNamespace == nil {
			l.reached = time.Now().Round(0)
		}
	}
	o.history = o.newHistory(running)
	handler, err := o.newHandler(running, running)
	if err != nil {
		return nil, err
	}
	// Ready while it is still empty, so that a client's handshake need not wait. Do holds back the rest.
	o.registry.MarkReady()
	l.add(options.Resources)
	if err := l.reach(running); err != nil {
		return nil, err
	}
	go o.cluster.CheckPermissions(running, kubewatch.PermissionsInterval)
	l.transport = serveInProcess(running, handler)
	l.record = sync.OnceFunc(func() { go o.history.Record(running) })
	l.report = sync.OnceFunc(func() {
		for _, resource := range l.served() {
			if verdict, _ := o.registry.Verdict(resource); verdict.Unresolved != nil {
				options.Unreadable(resource, verdict.Unresolved)
			}
		}
	})
	return l, nil
}

func newLocalOperator(config *rest.Config, local LocalOptions) (*operator, error) {
	options, err := Parse("--auth="+authNone, "--rate-limit=0", "--log-level=error")
	if err != nil {
		return nil, err
	}
	options.Volumes, options.Egress, options.ClusterScoped = local.Volumes, local.Egress, local.ClusterScoped
	options.Prometheus, options.Log = local.Prometheus, cmp.Or(local.Log, io.Discard)
	config = rest.CopyConfig(config)
	// --request-timeout would cut off every watch.
	config.Timeout, config.UserAgent = 0, "mcpres/"+version.String()
	s, err := options.settle(config)
	if err != nil {
		return nil, err
	}
	s.ClusterName = local.ClusterName
	o := &operator{Settings: s, log: s.Logger(), metrics: metrics.New(), unreadableSecrets: secrets.OfferPatterns}
	if local.PatternsOnly {
		o.unreadableSecrets = secrets.UsePatterns
	}
	if o.cluster, err = kubewatch.New(config, o.CacheSize.Value()/2); err != nil {
		return nil, err
	}
	o.cluster.HowToGrant = func(string) string {
		return "--local reads with your own permissions, which must include get, list and watch"
	}
	return o, nil
}

// asCreated returns copies as an API server would have stored them, one after the other. So of two that
// declare one URI, the first holds it.
func asCreated(resources []*v1alpha1.McpResource, before int) []*v1alpha1.McpResource {
	created := make([]*v1alpha1.McpResource, len(resources))
	for i, resource := range resources {
		created[i] = &v1alpha1.McpResource{Spec: *resource.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
			Namespace: resource.Namespace, Name: resource.Name,
			UID: types.UID(strconv.Itoa(before + i)), Generation: 1, CreationTimestamp: metav1.Unix(int64(before+i), 0),
		}}
	}
	return created
}

func namespacesOf(resources []*v1alpha1.McpResource) []string {
	namespaces := sets.New[string]()
	for _, resource := range resources {
		namespaces.Insert(resource.Namespace)
	}
	return sets.List(namespaces)
}

func (l *Local) served() []*v1alpha1.McpResource {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.resources
}

func (l *Local) add(resources []*v1alpha1.McpResource) {
	resources = asCreated(resources, l.created)
	for _, resource := range resources {
		l.history.Apply(resource)
		l.registry.Apply(resource)
	}
	l.resources, l.created = slices.Concat(l.resources, resources), l.created+len(resources)
}

// reach fails unless the API server is there and accepts the credentials. Watches keep their last objects
// through an outage, which must not pass for the present when a VPN has dropped.
func (l *Local) reach(ctx context.Context) (err error) {
	// Begun before the lock, so that requests which wait for it do not each add a timeout.
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	l.mu.Lock()
	defer l.mu.Unlock()
	// By the wall clock, which goes on while a laptop sleeps.
	now := time.Now().Round(0)
	if now.Sub(l.reached).Abs() < reachedFor {
		return nil
	}
	if l.everyNamespace != nil {
		err = l.syncNamespaces(ctx)
	} else {
		err = l.checkNamespace(ctx, l.resources[0].Namespace)
	}
	if err == nil {
		l.reached = now
	}
	return err
}

// syncNamespaces serves the namespaces that exist now, and no others.
func (l *Local) syncNamespaces(ctx context.Context) error {
	list, err := l.cluster.Metadata.Resource(kube.Namespace.Resource).List(ctx, metav1.ListOptions{})
	if apierrors.IsForbidden(err) {
		return errors.New("--all-namespaces needs permission to list namespaces; name yours instead, as in -n shop,billing")
	} else if err != nil {
		return explainUnreachable(err)
	}
	gone := l.namespaces
	l.namespaces = sets.New[string]()
	var added []*v1alpha1.McpResource
	for _, namespace := range list.Items {
		if !gone.Has(namespace.Name) {
			added = append(added, l.everyNamespace(namespace.Name)...)
		}
		gone.Delete(namespace.Name)
		l.namespaces.Insert(namespace.Name)
	}
	l.resources = slices.DeleteFunc(slices.Clone(l.resources), func(resource *v1alpha1.McpResource) bool {
		if key := (types.NamespacedName{Namespace: resource.Namespace, Name: resource.Name}); gone.Has(key.Namespace) {
			l.history.Remove(key)
			l.registry.Remove(key)
		}
		return gone.Has(resource.Namespace)
	})
	l.add(added)
	return nil
}

// checkNamespace keeps a misspelt namespace from passing for an empty one.
func (l *Local) checkNamespace(ctx context.Context, namespace string) error {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	_, err := l.cluster.Metadata.Resource(kube.Namespace.Resource).Get(ctx, namespace, metav1.GetOptions{})
	switch {
	// Someone who works in one namespace often may not get it.
	case err == nil || apierrors.IsForbidden(err):
		return nil
	case apierrors.IsNotFound(err):
		return fmt.Errorf("namespace %s was not found\nTo list them: kubectl get namespaces", namespace)
	}
	return explainUnreachable(err)
}

func explainUnreachable(err error) error {
	if apierrors.IsUnauthorized(err) {
		return errors.New("the API server does not accept the kubeconfig's credentials; log in again")
	}
	return fmt.Errorf("cannot reach the API server: %w", err)
}
