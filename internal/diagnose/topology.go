package diagnose

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/diagnose/dependencies"
	"github.com/mcpres/mcpres/internal/kube"
)

// Topology returns the workloads in scope and the Services and NetworkPolicies between them, with no calls
// yet. It stays valid when the Snapshot changes. views has the workloads that have a view.
func (s *Snapshot) Topology(scope Scope) (t *dependencies.Topology, views map[dependencies.Key]*Workload) {
	q := s.query(scope, time.Time{})
	t = &dependencies.Topology{
		Namespace: s.namespace, KnowsServices: q.knows(kindService), Objects: map[dependencies.Key]dependencies.Object{}, Similar: similar,
	}
	views = map[dependencies.Key]*Workload{}
	podsOf := map[*Object][]*Object{}
	for _, kind := range kube.Workloads {
		for _, o := range q.inScopeOnly(q.all(kind.Name, whole)) {
			if root := q.root(o); o.pod != nil && o.isLive() {
				podsOf[root] = append(podsOf[root], o)
			} else if _, seen := podsOf[root]; !seen && o == root && o.pod == nil && !isFinished(o) {
				podsOf[root] = nil
			}
		}
	}
	workloads := map[*Object]*dependencies.Workload{}
	for _, root := range slices.SortedFunc(maps.Keys(podsOf), byName) {
		w := newTopologyWorkload(q.asWorkload(root), podsOf[root])
		workloads[root], views[w.Key], t.Workloads = w, q.viewOf(root), append(t.Workloads, w)
		t.Objects[w.Key] = dependencies.Object{Object: root, Written: root.written}
	}
	for _, o := range q.all(kindService, whole) {
		t.Services = append(t.Services, q.topologyService(o, workloads))
	}
	for _, o := range q.all(kindNetworkPolicy, whole) {
		t.Policies = append(t.Policies, dependencies.Policy{Name: o.Name, Spec: &o.body.(*networkingv1.NetworkPolicy).Spec, Hidden: !q.inScope(o)})
	}
	for _, kind := range []string{kindConfigMap, kindSecret, kindService, kindNetworkPolicy} {
		for _, o := range q.inScopeOnly(q.all(kind, whole)) {
			object := dependencies.Object{Object: o, Written: o.written}
			if o.data != nil {
				object.Written = o.data.lastWrite
			}
			t.Objects[dependencies.Key(o.Key())] = object
		}
	}
	return t, views
}

func newTopologyWorkload(root *Object, pods []*Object) *dependencies.Workload {
	w := &dependencies.Workload{Key: dependencies.Key{Kind: root.Kind, Name: root.Name}, Created: root.created()}
	configured := root
	if len(pods) > 0 {
		configured = slices.MinFunc(pods, byAge)
	} else if facts := root.workload; facts != nil {
		w.ScaledToZero = facts.job == nil && facts.cron == nil && facts.desired == 0
	}
	w.Configured, w.ConfiguredKind, w.Labels = configured, configured.Kind, configured.podLabels()
	w.Pods, w.Ready = xslices.Map(pods, (*Object).Pod), countReady(pods)
	for _, r := range root.refs {
		w.Uses = xslices.AppendNew(w.Uses, dependencies.Key(r.Key))
	}
	return w
}

func (q *query) topologyService(o *Object, workloads map[*Object]*dependencies.Workload) *dependencies.Service {
	s := &dependencies.Service{Name: o.Name, Spec: serviceSpec(o), Hidden: !q.inScope(o), Targets: map[int32]dependencies.Port{}}
	var declared []port
	for _, b := range q.backends(o) {
		s.Pods, s.Ready, declared = s.Pods+b.pods, s.Ready+b.ready, append(declared, b.ports...)
		if w := workloads[b.workload]; w != nil {
			s.Backends = append(s.Backends, w)
		}
	}
	for _, p := range declared {
		s.Declared = xslices.AppendNew(s.Declared, p.number)
	}
	for _, p := range s.Spec.Ports {
		s.Targets[p.Port] = targetPort(p, declared)
	}
	return s
}

// targetPort completes a Service's targetPort, which is a name or a number, from the ports of its pods.
func targetPort(p corev1.ServicePort, declared []port) dependencies.Port {
	if have, ok := xslices.Find(declared, func(have port) bool { return have.isTargetOf(p) }); ok {
		return dependencies.Port{Number: have.number, Name: have.name}
	}
	return dependencies.Port{Number: targetOf(p).IntVal, Name: targetOf(p).StrVal}
}
