package diagnose

import (
	"cmp"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
)

// This file relates the routes of Gateway API to their backends. Their controllers report what is broken.

// gatewayRoutes returns the ways from a route to the Services of its own namespace.
func gatewayRoutes(from *unstructured.Unstructured) (all []route) {
	hosts, _, _ := unstructured.NestedStringSlice(from.Object, "spec", "hostnames")
	for _, rule := range mapsAt(mapAt(from.Object, "spec"), "rules") {
		var paths []string
		for _, match := range mapsAt(rule, "matches") {
			paths = appendNew(paths, textAt(mapAt(match, "path"), "value"))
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

func mapsAt(fields map[string]any, key string) (all []map[string]any) {
	for _, item := range itemsAt(fields, key) {
		if inner, ok := item.(map[string]any); ok {
			all = append(all, inner)
		}
	}
	return all
}

// gatewayRouteObjects returns the HTTPRoutes and GRPCRoutes.
func (q *query) gatewayRouteObjects() []*Object {
	return slices.Concat(q.all(kube.HTTPRoute.ID(), whole), q.all(kube.GRPCRoute.ID(), whole))
}

// describeRoute is describeIngress for a route.
func (q *query) describeRoute(o *Object, services []*Object) []Line {
	own := q.routesTo(services, o.custom.routes)
	if len(own) == 0 {
		return nil
	}
	return append([]Line{linef("%s routes %s", o, report.List(names(own), 4))}, indented(q.evaluate(o).lines)...)
}
