package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/report"
)

// route is one way through an Ingress, or through a route of Gateway API.
type route struct {
	from    string
	service *networkingv1.IngressServiceBackend
}

func (r route) port() string {
	return cmp.Or(r.service.Port.Name, strconv.Itoa(int(r.service.Port.Number)))
}

func (r route) String() string {
	return fmt.Sprintf("%s -> Service %s port %s", r.from, r.service.Name, r.port())
}

func routes(o *Object) (all []route) {
	if o.custom != nil {
		return o.custom.routes
	}
	spec := o.body.(*networkingv1.Ingress).Spec
	if spec.DefaultBackend != nil {
		all = append(all, route{"unmatched requests", spec.DefaultBackend.Service})
	}
	for _, rule := range spec.Rules {
		for _, path := range ptr.Deref(rule.HTTP, networkingv1.HTTPIngressRuleValue{}).Paths {
			all = append(all, route{cmp.Or(rule.Host, "*") + path.Path, path.Backend.Service})
		}
	}
	// With the port use-annotation, AWS's controller takes the name for that of an action.
	return slices.DeleteFunc(all, func(r route) bool { return r.service == nil || r.service.Port.Name == "use-annotation" })
}

// gatewayRoutes returns the ways from a route to the Services of its own namespace. Its controller
// reports what is broken.
func gatewayRoutes(from *unstructured.Unstructured) (all []route) {
	hosts, _, _ := unstructured.NestedStringSlice(from.Object, "spec", "hostnames")
	for _, rule := range mapsAt(mapAt(from.Object, "spec"), "rules") {
		var paths []string
		for _, match := range mapsAt(rule, "matches") {
			paths = xslices.AppendNew(paths, textAt(mapAt(match, "path"), "value"))
		}
		for _, backend := range mapsAt(rule, "backendRefs") {
			isService := textAt(backend, "group") == "" && cmp.Or(textAt(backend, "kind"), kindService) == kindService
			if isService && cmp.Or(textAt(backend, "namespace"), from.GetNamespace()) == from.GetNamespace() {
				all = append(all, route{listOr(hosts, 2, "*") + strings.Join(paths, " or "), &networkingv1.IngressServiceBackend{
					Name: textAt(backend, "name"), Port: networkingv1.ServiceBackendPort{Number: numberAt(backend, "port")},
				}})
			}
		}
	}
	return all
}

func (o *Object) fromIngress(from *networkingv1.Ingress) {
	o.body = &networkingv1.Ingress{Spec: from.Spec, Status: from.Status}
	var refs refList
	for _, r := range routes(o) {
		refs.add(kindService, r.service.Name, "", "backend of "+r.from, nil)
	}
	for _, tls := range from.Spec.TLS {
		refs.add(kindSecret, tls.SecretName, "", "tls", nil)
	}
	refs.add(kindIngressClass, ptr.Deref(from.Spec.IngressClassName, ""), "", "ingressClassName", nil)
	o.refs = refs
}

func (q *query) checkIngress(o *Object, f *finding) {
	f.summary = linef("has a broken reference")
	broken := q.brokenRefs(xslices.Filter(o.refs, func(r ref) bool { return r.Kind == kindService }), required)
	// A certificate takes a while to be issued.
	others := xslices.Filter(o.refs, func(r ref) bool {
		return r.Kind == kindIngressClass || r.Kind == kindSecret && q.passed(o.created().Add(graceTime))
	})
	for _, r := range routes(o) {
		service := q.get(Key{kindService, r.service.Name})
		if service == nil {
			if found := q.similarObjects(Key{kindService, r.service.Name}); found != nil {
				service = found[0]
			}
		} else if line, lacks := q.lacksPort(service, r); lacks {
			broken = xslices.AppendNew(broken, line)
		}
		if f.next == nil && service != nil {
			f.next = q.workloadBehind(service)
		}
	}
	if q.passed(o.created().Add(settleTime)) {
		f.add(report.Critical, firstLines(broken, 4)...)
		f.add(report.Warning, firstLines(q.brokenRefs(others, required), 4)...)
	}
	if f.isProblem() {
		f.lines = append(f.lines, q.newestEvents(warnings(q.events(o)), nil, 1)...)
	}
}

// workloadBehind returns the workload that a Service leads to, or seems meant to. It may be nil.
func (q *query) workloadBehind(service *Object) *Object {
	var found finding
	q.checkServiceSelector(service, &found)
	return found.next
}

func (q *query) lacksPort(service *Object, r route) (Line, bool) {
	spec, want := serviceSpec(service), r.service.Port
	var have []string
	for _, p := range spec.Ports {
		if want.Name != "" && p.Name == want.Name || want.Name == "" && p.Port == want.Number {
			return Line{}, false
		}
		have = append(have, port{p.Name, p.Port, p.Protocol}.String())
	}
	line := linef("%s has no port %s (backend of %s)", service, r.port(), r.from)
	if q.inScope(service) {
		line.text += ", only " + listOr(have, 6, "none")
	} else if q.forView {
		return Line{}, false
	}
	return line, spec.Type != corev1.ServiceTypeExternalName
}

// describeRoutes says how an Ingress or a route of Gateway API leads to these Services, or seems meant to.
// Otherwise it says nothing.
func (q *query) describeRoutes(o *Object, services []*Object) []Line {
	own := xslices.Filter(routes(o), func(r route) bool {
		return slices.ContainsFunc(services, func(service *Object) bool {
			return service.Name == r.service.Name || similar(service.Name, r.service.Name) && q.snapshot.objects[Key{kindService, r.service.Name}] == nil
		})
	})
	if len(own) == 0 {
		return nil
	}
	line := linef("%s routes %s", o, report.List(names(own), 4))
	if ingress, ok := o.body.(*networkingv1.Ingress); ok {
		if class := ingress.Spec.IngressClassName; class != nil {
			line.text += ", class " + *class
		}
		if len(ingress.Status.LoadBalancer.Ingress) == 0 {
			line.text += ", and has no address"
		}
	}
	return append([]Line{line}, indented(q.evaluate(o).lines)...)
}
