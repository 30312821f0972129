package events

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/internal/membership"
)

var (
	podMetadata = kubewatch.Metadata(kube.Pod.Resource, kube.Pod.Name)

	// atOnce makes a Set answer with what it has, without waiting for its first list.
	atOnce = func() context.Context {
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		return ctx
	}()
)

// subject is events.regarding. Its zero value stands for everything in the namespace.
type subject struct {
	kind  string
	name  source.Field
	named bool

	// These are set for a kind of workload.
	workloads         *membership.Workloads
	pods, replicaSets kubewatch.Set[kubewatch.Meta]
}

func newSubject(ctx context.Context, cluster *kubewatch.Cluster, spec source.Spec) (*subject, error) {
	regarding := spec.Source.Events.Regarding
	if regarding == nil {
		return &subject{}, nil
	}
	s := &subject{kind: regarding.Kind, named: regarding.Name != ""}
	var err error
	if s.name, err = spec.Field("events.regarding.name", regarding.Name); err != nil {
		return nil, err
	}
	kind, isWorkload := membership.Selecting.Find(s.kind)
	if !isWorkload {
		return s, nil
	}
	s.kind = kind.Name
	if s.workloads, err = membership.Open(ctx, cluster, spec, "events.regarding", kind, regarding.Name, nil); err != nil {
		return nil, err
	}
	s.pods = kubewatch.Open(ctx, cluster, podMetadata, spec.Namespace)
	if s.kind == deployment {
		s.replicaSets = kubewatch.Open(ctx, cluster, membership.ReplicaSets, spec.Namespace)
	}
	return s, nil
}

func (s *subject) onChange(ctx context.Context, changed func()) {
	if s.workloads != nil {
		s.workloads.OnChange(ctx, changed)
		s.pods.OnChange(ctx, "", s.mayOwn, changed)
	}
}

func (s *subject) coversPods() bool {
	return s.kind == "" || s.workloads != nil || strings.EqualFold(s.kind, pod)
}

// mayInclude is a quick test that holds for whatever a selection may include.
func (s *subject) mayInclude(about corev1.ObjectReference) bool {
	switch {
	case s.kind == "":
		return true
	case strings.EqualFold(about.Kind, s.kind):
		_, fits := s.name.Match(about.Name, nil)
		return fits || !s.named
	case s.workloads == nil:
		return false
	case about.Kind == replicaSet:
		return s.kind == deployment && s.derived(about.Name)
	case about.Kind != pod:
		return false
	}
	if live, err := s.pods.Get(atOnce, about.Name); err == nil {
		return s.mayOwn(live)
	}
	return s.derived(about.Name)
}

func (s *subject) mayOwn(pod kubewatch.Meta) bool {
	owner := kube.OwnerOf(pod)
	return owner.Name == "" || s.derived(owner.Name) || s.derived(pod.Name)
}

// derived reports whether a controller could have made name from that of one of the workloads.
func (s *subject) derived(name string) bool {
	prefix := s.name.Prefix()
	return strings.HasPrefix(name, prefix[:min(len(prefix), maxGeneratedPrefix)])
}

// list returns the parameters of the workloads that exist, and of the objects that events are about.
func (s *subject) list(ctx context.Context, events []*corev1.Event) ([]source.Params, error) {
	byName := map[string]source.Params{}
	if s.workloads != nil {
		instances, err := s.workloads.List(ctx)
		if err != nil && !failure.IsMissing(err) {
			return nil, err
		}
		for _, instance := range instances {
			byName[instance.Object.Name] = instance.Params
		}
	}
	if len(s.name.Variables()) == 0 {
		return source.Single(), nil
	}
	for _, event := range events {
		if name := event.InvolvedObject.Name; byName[name] == nil {
			if params, ok := s.name.Match(name, nil); ok {
				byName[name] = params
			}
		}
	}
	return slices.Collect(maps.Values(byName)), nil
}

// selection is a subject for one set of parameters, as things stand.
type selection struct {
	kind, name string
	absent     bool // the named workload does not exist
	families   []family
}

func (s *subject) resolve(ctx context.Context, params source.Params) (selection, error) {
	chosen := selection{kind: s.kind, name: s.name.Expand(params)}
	if s.workloads == nil {
		return chosen, nil
	}
	live, err := s.live(ctx)
	if err != nil {
		return selection{}, err
	}
	instances, err := s.workloads.List(ctx)
	if err != nil && !failure.IsMissing(err) {
		return selection{}, err
	}
	for _, instance := range instances {
		if s.named && instance.Object.Name != chosen.name {
			continue
		}
		members, err := s.workloads.Members(ctx, instance.Object)
		if err != nil && !failure.IsMissing(err) {
			return selection{}, err
		}
		chosen.families = append(chosen.families, newFamily(s.kind, instance.Object.Name, instance.Object, members, live))
	}
	if s.named && len(chosen.families) == 0 {
		chosen.absent, chosen.families = true, []family{newFamily(s.kind, chosen.name, nil, nil, live)}
	}
	return chosen, nil
}

func (s *subject) live(ctx context.Context) (live liveObjects, err error) {
	if live.pods, err = byName(ctx, s.pods); err == nil && s.kind == deployment {
		live.replicaSets, err = byName(ctx, s.replicaSets)
	}
	return live, err
}

func byName(ctx context.Context, set kubewatch.Set[kubewatch.Meta]) (map[string]kubewatch.Meta, error) {
	objects, err := set.Select(ctx, nil)
	named := make(map[string]kubewatch.Meta, len(objects))
	for _, object := range objects {
		named[object.Name] = object
	}
	return named, err
}

func (s selection) includes(about corev1.ObjectReference) bool {
	if s.kind == "" || strings.EqualFold(about.Kind, s.kind) {
		return s.name == "" || about.Name == s.name
	}
	return slices.ContainsFunc(s.families, func(f family) bool { return f.includes(about) })
}
