// Package platform serves the problems of what all namespaces share. It is the problems source with the
// extra "cluster".
package platform

import (
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	checks "github.com/mcpres/mcpres/internal/diagnose/platform"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/grant/clusterscope"
	"github.com/mcpres/mcpres/internal/source/internal/snapshots"
)

// backendsAge is how long the endpoints of a Service are believed. They are listed when someone asks,
// since a watch would have to follow the webhooks into any namespace.
const backendsAge = 5 * time.Second

const howToGrant = `add {namespaces: [kube-system], resources: ["*"]} to the chart's clusterScoped value (the flag --cluster-scoped 'kube-system=*')`

// Choose returns the problems kind of source: this package's where a spec includes the extra "cluster",
// and else that of a namespace.
func Choose(ofNamespace source.Kind, cluster *kubewatch.Cluster, grants *clusterscope.Grants) source.Kind {
	kind := ofNamespace
	kind.New = func(ctx context.Context, spec source.Spec) (source.Source, error) {
		ref := spec.Source.Problems
		if !slices.Contains(ref.Include, v1alpha1.ExtraCluster) {
			return ofNamespace.New(ctx, spec)
		}
		if err := checkSpec(spec, "problems", ref.Kinds); err != nil {
			return nil, err
		}
		return open(ctx, spec, cluster, grants), nil
	}
	return kind
}

// Confine returns the changes kind of source, with the same rules for the extra "cluster".
func Confine(changes source.Kind) source.Kind {
	kind := changes
	kind.New = func(ctx context.Context, spec source.Spec) (source.Source, error) {
		if ref := spec.Source.Changes; slices.Contains(ref.Include, v1alpha1.ExtraCluster) {
			if err := checkSpec(spec, "changes", ref.Kinds); err != nil {
				return nil, err
			}
		}
		return changes.New(ctx, spec)
	}
	return kind
}

// checkSpec keeps the platform out of a tenant's hands: its McpResources join every answer of whoever may
// read them, and they look at Services in other namespaces.
func checkSpec(spec source.Spec, path string, kinds []v1alpha1.CustomKind) error {
	switch {
	case spec.Namespace != metav1.NamespaceSystem:
		return failure.Errorf(v1alpha1.ReasonInvalidParameter,
			"spec.source.%s.include: cluster is served only from namespace kube-system; ask the cluster's admin to run `mcpres expose cluster`", path)
	case len(kinds) > 0:
		return failure.Errorf(v1alpha1.ReasonInvalidParameter, "spec.source.%s.include: cluster cannot be combined with kinds", path)
	}
	return nil
}

type platform struct {
	spec    source.Spec
	cluster *kubewatch.Cluster
	grants  *clusterscope.Grants

	// These have a function for each kind. A loader puts its objects into a State, or else a gap.
	loaders  []func(context.Context, *checks.State)
	watchers []func(ctx context.Context, changed func())
}

func open(ctx context.Context, spec source.Spec, cluster *kubewatch.Cluster, grants *clusterscope.Grants) *platform {
	p := &platform{spec: spec, cluster: cluster, grants: grants}
	watch(ctx, p, kube.Node, checks.TrimNode, func(s *checks.State, all []*corev1.Node) { s.Nodes = all })
	watch(ctx, p, kube.APIService, checks.TrimAPIService, func(s *checks.State, all []*unstructured.Unstructured) { s.APIServices = all })
	watch(ctx, p, kube.Service, checks.TrimService, func(s *checks.State, all []*corev1.Service) { s.Services, s.ServicesKnown = all, true })
	watch(ctx, p, kube.Deployment, checks.TrimDeployment, func(s *checks.State, all []*appsv1.Deployment) { s.Deployments = all })
	for _, kind := range []kube.Kind{kube.MutatingWebhook, kube.ValidatingWebhook} {
		trim := func(object kubewatch.Object) kubewatch.Object { return checks.TrimWebhooks(kind.Name, object) }
		watch(ctx, p, kind, trim, func(s *checks.State, all []kubewatch.Object) {
			for _, object := range all {
				s.Webhooks = append(s.Webhooks, object.(*checks.Configuration))
			}
		})
	}
	return p
}

// watch follows one kind, if it is granted. A namespaced one is followed in kube-system.
func watch[T kubewatch.Object](ctx context.Context, p *platform, kind kube.Kind, trim func(T) T, put func(*checks.State, []T)) {
	namespace, what := "", report.Plural(kind.Name)
	if !kind.Is(kube.Global) && kind != kube.APIService {
		namespace, what = metav1.NamespaceSystem, "the "+kind.Name+" of cluster DNS"
	} else if !p.grants.AllowsPlatform(kind.Resource.GroupResource()) {
		p.loaders = append(p.loaders, func(_ context.Context, s *checks.State) {
			s.Gaps = append(s.Gaps, report.Gap{Reason: report.NotChecked, What: what, Detail: "they are not granted; " + howToGrant})
		})
		return
	}
	set := kubewatch.Open(ctx, p.cluster, kubewatch.Kind[T]{Resource: kind.Resource, Noun: kind.Name, View: "platform", Trim: trim}, namespace)
	p.watchers = append(p.watchers, func(ctx context.Context, changed func()) { set.OnChange(ctx, "", nil, changed) })
	p.loaders = append(p.loaders, func(ctx context.Context, s *checks.State) {
		if all, err := set.Select(ctx, nil); err == nil {
			put(s, all)
		} else {
			s.Gaps = append(s.Gaps, report.Gap{Reason: report.Unreadable, What: what, Detail: snapshots.Why(err)})
		}
	})
}

func (p *platform) MIMEType(source.Params) string { return source.Text }

func (p *platform) Read(ctx context.Context, _ source.Params) (source.Content, error) {
	if _, err := p.List(ctx); err != nil {
		return source.Content{}, err
	}
	state := &checks.State{Now: time.Now()}
	for _, load := range p.loaders {
		load(ctx, state)
	}
	state.Backends = readBackends(ctx, p.cluster, state.NeededBackends())

	// The Secret values go here already, because the checks shorten what they quote.
	redaction, err := p.spec.Secrets.Redactor(ctx, p.spec.Redactor)
	if err != nil {
		return source.Content{}, err
	}
	result, redactions := state.Report(redaction.Redactor)
	return source.Content{Report: result, Redactions: redactions, MaxAge: backendsAge}, nil
}

// List fails without the grant of nodes. The other kinds are gaps in the answer.
func (p *platform) List(context.Context) ([]source.Params, error) {
	if !p.grants.AllowsPlatform(kube.Node.Resource.GroupResource()) {
		return nil, failure.Errorf(v1alpha1.ReasonClusterScopeNotPermitted, "nodes are not granted to namespace kube-system; %s", howToGrant)
	}
	return source.Single(), nil
}

func (p *platform) Watch(ctx context.Context, scope source.Scope, changed func()) {
	if scope.Subscribed {
		source.Poll(ctx, backendsAge, changed)
		return
	}
	for _, onChange := range p.watchers {
		onChange(ctx, changed)
	}
}
