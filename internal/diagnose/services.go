package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
)

// backend is the live pods of one workload that a Service selects.
type backend struct {
	workload    *Object
	pods, ready int
	ports       []port
}

func serviceSpec(o *Object) *corev1.ServiceSpec { return &o.body.(*corev1.Service).Spec }

// selectorOf returns nothing for a Service whose endpoints are not chosen by labels.
func selectorOf(service *Object) map[string]string {
	if spec := serviceSpec(service); spec.Type != corev1.ServiceTypeExternalName {
		return spec.Selector
	}
	return nil
}

// backends returns the workloads whose pods the Service selects, or would if they had any.
func (q *query) backends(service *Object) (all []*backend) {
	selector := selectorOf(service)
	if len(selector) == 0 {
		return nil
	}
	for _, pods := range xslices.GroupBy(xslices.Filter(q.matching(podsLabeled, selector), (*Object).isLive), q.root) {
		all = append(all, &backend{q.root(pods[0]), len(pods), countReady(pods), declaredBy(pods)})
	}
	if len(all) == 0 {
		// A StatefulSet's controller adds labels that tell its pods apart.
		selector = maps.Clone(selector)
		maps.DeleteFunc(selector, func(key, _ string) bool { return len(selector) > 1 && controllerLabels.Has(key) })
		workloads := xslices.Filter(q.matching(templatesLabeled, selector), func(workload *Object) bool {
			return !isFinished(workload) && (len(selector) == len(selectorOf(service)) || workload.workload.desired == 0)
		})
		for _, related := range xslices.GroupBy(workloads, q.root) {
			all = append(all, &backend{workload: q.root(related[0]), ports: declaredBy(related)})
		}
	}
	return all
}

// declaredBy returns the ports of some pods or workloads, each once.
func declaredBy(objects []*Object) []port {
	return xslices.AppendNew(nil, xslices.FlatMap(objects, (*Object).ports)...)
}

var controllerLabels = wordSet("statefulset.kubernetes.io/pod-name apps.kubernetes.io/pod-index")

func (b *backend) declares(p corev1.ServicePort) bool {
	return slices.ContainsFunc(b.ports, func(have port) bool {
		return have.protocol == cmp.Or(p.Protocol, corev1.ProtocolTCP) && have.isTargetOf(p)
	})
}

func (p port) isTargetOf(from corev1.ServicePort) bool {
	return *targetOf(from) == intstr.FromString(p.name) || *targetOf(from) == intstr.FromInt32(p.number)
}

func targetOf(p corev1.ServicePort) *intstr.IntOrString {
	if p.TargetPort == (intstr.IntOrString{}) {
		return new(intstr.FromInt32(p.Port))
	}
	return &p.TargetPort
}

// outsideSelector stands for a workload that may not be named or described.
const outsideSelector = "a workload outside the selector"

func (q *query) undeclared(p corev1.ServicePort, b *backend) Line {
	but := outsideSelector + " lacks it"
	if q.inScope(b.workload) {
		but = b.workload.String() + " declares " + listOr(names(b.ports), 6, "no port")
	}
	return linef("port %d%s goes to targetPort %s, but %s", p.Port, protocolSuffix(p.Protocol), targetOf(p), but)
}

// checkServiceSelector leaves pods that are not ready to the checks of their workload.
func (q *query) checkServiceSelector(o *Object, f *finding) {
	selector, backends := selectorOf(o), q.backends(o)
	if b, ok := xslices.Find(backends, func(b *backend) bool { return q.inScope(b.workload) }); ok {
		f.next = b.workload
	}
	// An operator may keep a Service for a role that no pod has now, such as a replica's.
	if len(selector) == 0 || len(backends) > 0 || o.controller.Name != "" || !q.passed(o.created().Add(settleTime)) {
		return
	}
	f.severity, f.summary = report.Critical, linef("has no ready endpoints, because its selector %s matches no pod", labels.Set(selector))
	if nearest := q.nearest(o); nearest != nil && q.inScope(o) {
		f.next, f.lines = nearest, []Line{linef("the nearest is %s, with %s", nearest, labelsLike(nearest.podLabels(), selector))}
	}
}

func (q *query) checkServicePorts(o *Object, f *finding) {
	spec, backends := serviceSpec(o), q.backends(o)
	if len(backends) == 0 || !q.passed(o.created().Add(settleTime)) {
		return
	}
	f.summary = linef("selects pods that lack its port")
	for _, p := range spec.Ports {
		lacking := xslices.Filter(backends, func(b *backend) bool { return b.pods > 0 && !b.declares(p) })
		named, all := p.TargetPort.Type == intstr.String, len(lacking) == len(backends)
		switch {
		case len(lacking) == 0:
		case named && all:
			f.add(report.Critical, q.undeclared(p, lacking[0]))
		// A container may listen on a port that it does not declare. But if other pods declare it,
		// these are probably not meant to get the traffic.
		case !named && !all && spec.ClusterIP != corev1.ClusterIPNone:
			f.add(report.Warning, q.undeclared(p, lacking[0]))
		}
	}
}

func (q *query) checkLoadBalancer(o *Object, f *finding) {
	service := o.body.(*corev1.Service)
	if f.isProblem() || service.Spec.Type != corev1.ServiceTypeLoadBalancer || len(service.Status.LoadBalancer.Ingress) > 0 {
		return
	}
	wait, events := 5*graceTime, warnings(q.events(o))
	if len(events) > 0 {
		wait = settleTime
	}
	if q.passed(o.created().Add(wait)) {
		f.severity, f.summary, f.lines = report.Warning, linef("is a LoadBalancer with no address"), q.newestEvents(events, nil, 2)
	}
}

// nearest returns the workload that a Service without pods was most likely meant for, or nil.
func (q *query) nearest(service *Object) (best *Object) {
	selector, bestScore := selectorOf(service), 0
	for _, kind := range slices.Concat(kube.Workloads, kube.Kinds{kube.ReplicaSet}) {
		if kind.Resource.Group == batchv1.GroupName {
			continue
		}
		for _, workload := range q.find(topic{by: uncontrolled, a: kind.Name, depth: identity}) {
			score := 2 * closeness(workload.Name, service.Name)
			for key, value := range selector {
				// The value may be under another key, as with app and app.kubernetes.io/name.
				other := 0
				for _, have := range workload.podLabels() {
					other = max(other, closeness(have, value))
				}
				score += other + closeness(workload.podLabels()[key], value)
			}
			if score > bestScore && q.inScope(workload) && (kind != kube.ReplicaSet || q.ownerOf(workload) != nil) {
				best, bestScore = workload, score
			}
		}
	}
	return best
}

func closeness(a, b string) int {
	switch {
	case a == b:
		return 2
	case similar(a, b):
		return 1
	}
	return 0
}

// labelsLike returns those of the labels that the selector names, or all if it names one that is absent.
func labelsLike(have, selector map[string]string) string {
	like := labels.Set{}
	for key := range selector {
		value, ok := have[key]
		if !ok {
			return cmp.Or(labels.Set(have).String(), "no labels")
		}
		like[key] = value
	}
	return like.String()
}

// servicesOf returns the Services that select the pods of a workload's template.
func (q *query) servicesOf(workload *Object) (services []*Object) {
	for key, value := range workload.podLabels() {
		for _, service := range q.find(topic{by: selecting, a: key, b: value}) {
			if selector := selectorOf(service); len(selector) > 0 && hasLabels(workload.podLabels(), selector) {
				services = append(services, service)
			}
		}
	}
	slices.SortFunc(services, byName)
	return services
}

// servicesLeftEmpty names the Services of a workload that have no ready pod behind them.
func (q *query) servicesLeftEmpty(workload *Object) []Line {
	empty := slices.DeleteFunc(q.inScopeOnly(q.servicesOf(workload)), func(service *Object) bool {
		return serviceSpec(service).PublishNotReadyAddresses || slices.ContainsFunc(q.backends(service), func(b *backend) bool { return b.ready > 0 })
	})
	if len(empty) == 0 {
		return nil
	}
	return []Line{linef("no ready endpoints behind %s", report.List(names(empty), 4))}
}

// describeService says where a Service leads.
func (q *query) describeService(o *Object) []Line {
	spec, backends := serviceSpec(o), q.backends(o)
	var ports, behind []string
	var mismatches []Line
	for _, p := range spec.Ports {
		ports = append(ports, fmt.Sprintf("%d%s -> %s", p.Port, protocolSuffix(p.Protocol), targetOf(p)))
		for _, b := range backends {
			if !b.declares(p) {
				line := q.undeclared(p, b)
				if p.TargetPort.Type == intstr.Int && b.ports == nil && q.inScope(b.workload) {
					line.text += " (which is allowed)"
				}
				mismatches = append(mismatches, line)
			}
		}
	}
	for _, b := range backends {
		if q.inScope(b.workload) {
			behind = append(behind, fmt.Sprintf("%s (%d of %d ready)", b.workload, b.ready, b.pods))
		} else {
			behind = xslices.AppendNew(behind, outsideSelector)
		}
	}
	traits := []string{string(cmp.Or(spec.Type, corev1.ServiceTypeClusterIP))}
	if spec.ClusterIP == corev1.ClusterIPNone {
		traits[0] = "headless"
	}
	for trait, set := range map[string]bool{
		"to " + spec.ExternalName:     spec.ExternalName != "",
		"externalTrafficPolicy Local": spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal,
		"internalTrafficPolicy Local": spec.InternalTrafficPolicy != nil && *spec.InternalTrafficPolicy == corev1.ServiceInternalTrafficPolicyLocal,
		"sessionAffinity ClientIP":    spec.SessionAffinity == corev1.ServiceAffinityClientIP,
		"publishNotReadyAddresses":    spec.PublishNotReadyAddresses,
	} {
		if set {
			traits = append(traits, trait)
		}
	}
	slices.Sort(traits[1:])
	line := linef("%s (%s), ports %s", o, strings.Join(traits, ", "), listOr(ports, 8, "none"))
	if selector := selectorOf(o); len(selector) > 0 {
		line.text += fmt.Sprintf(", selector %s matches %s", labels.Set(selector), listOr(behind, 4, "no pod"))
	} else {
		line.text += ", no selector"
	}
	return append([]Line{line}, indented(firstLines(mismatches, 3))...)
}
