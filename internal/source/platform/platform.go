// Package platform serves the problems of what all namespaces share. It is the problems source with the
// extra "cluster".
package platform

import (
	"context"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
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

	nodes                watched[*corev1.Node]
	mutating, validating watched[kubewatch.Object]
	apiServices          watched[*unstructured.Unstructured]
	services             watched[*corev1.Service]
	deployments          watched[*appsv1.Deployment]
}

func open(ctx context.Context, spec source.Spec, cluster *kubewatch.Cluster, grants *clusterscope.Grants) *platform {
	p, o := &platform{spec: spec, cluster: cluster}, opener{cluster, grants}
	p.nodes = watch(ctx, o, kube.Node, checks.TrimNode)
	p.mutating = watch(ctx, o, kube.MutatingWebhook, func(object kubewatch.Object) kubewatch.Object {
		return checks.TrimMutating(object.(*admissionv1.MutatingWebhookConfiguration))
	})
	p.validating = watch(ctx, o, kube.ValidatingWebhook, func(object kubewatch.Object) kubewatch.Object {
		return checks.TrimValidating(object.(*admissionv1.ValidatingWebhookConfiguration))
	})
	p.apiServices = watch(ctx, o, kube.APIService, checks.TrimAPIService)
	p.services = watch(ctx, o, kube.Service, checks.TrimService)
	p.deployments = watch(ctx, o, kube.Deployment, checks.TrimDeployment)
	return p
}

func (p *platform) MIMEType(source.Params) string { return source.Text }

func (p *platform) Read(ctx context.Context, _ source.Params) (source.Content, error) {
	if _, err := p.List(ctx); err != nil {
		return source.Content{}, err
	}
	state := &checks.State{Now: time.Now()}
	state.Nodes, _ = p.nodes.all(ctx, &state.Gaps)
	state.APIServices, _ = p.apiServices.all(ctx, &state.Gaps)
	state.Services, state.ServicesKnown = p.services.all(ctx, &state.Gaps)
	state.Deployments, _ = p.deployments.all(ctx, &state.Gaps)
	for _, of := range []watched[kubewatch.Object]{p.mutating, p.validating} {
		all, _ := of.all(ctx, &state.Gaps)
		for _, object := range all {
			webhooks := object.(*admissionv1.ValidatingWebhookConfiguration).Webhooks
			state.Webhooks = append(state.Webhooks, checks.Configuration{Kind: of.kind.Name, Name: object.GetName(), Webhooks: webhooks})
		}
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
	if p.nodes.set == nil {
		return nil, failure.Errorf(v1alpha1.ReasonClusterScopeNotPermitted, "nodes are not granted to namespace kube-system; %s", howToGrant)
	}
	return source.Single(), nil
}

func (p *platform) Watch(ctx context.Context, scope source.Scope, changed func()) {
	if scope.Subscribed {
		source.Poll(ctx, backendsAge, changed)
		return
	}
	for _, of := range []interface{ onChange(context.Context, func()) }{p.nodes, p.mutating, p.validating, p.apiServices, p.services, p.deployments} {
		of.onChange(ctx, changed)
	}
}

type opener struct {
	cluster *kubewatch.Cluster
	grants  *clusterscope.Grants
}

// watched is the objects of one kind.
type watched[T kubewatch.Object] struct {
	kind kube.Kind
	// set is nil if the kind is not granted.
	set *kubewatch.Set[T]
}

// watch opens a namespaced kind in kube-system.
func watch[T kubewatch.Object](ctx context.Context, o opener, kind kube.Kind, trim func(T) T) watched[T] {
	namespace := metav1.NamespaceSystem
	if kind.Is(kube.Global) || kind == kube.APIService {
		if namespace = ""; !o.grants.AllowsPlatform(kind.Resource.GroupResource()) {
			return watched[T]{kind: kind}
		}
	}
	set := kubewatch.Open(ctx, o.cluster, kubewatch.Kind[T]{Resource: kind.Resource, Noun: kind.Name, View: "platform", Trim: trim}, namespace)
	return watched[T]{kind, &set}
}

// all returns the objects, or adds a gap that says why it cannot.
func (w watched[T]) all(ctx context.Context, gaps *[]report.Gap) (objects []T, known bool) {
	gap := report.Gap{Reason: report.NotChecked, What: report.Plural(w.kind.Name), Detail: "they are not granted; " + howToGrant}
	if w.set != nil {
		objects, err := w.set.Select(ctx, nil)
		if err == nil {
			return objects, true
		}
		gap.Reason, gap.Detail = report.Unreadable, snapshots.Why(err)
	}
	if w.kind == kube.Service || w.kind == kube.Deployment {
		gap.What = "the " + w.kind.Name + " of cluster DNS"
	}
	*gaps = append(*gaps, gap)
	return nil, false
}

func (w watched[T]) onChange(ctx context.Context, changed func()) {
	if w.set != nil {
		w.set.OnChange(ctx, "", nil, changed)
	}
}
