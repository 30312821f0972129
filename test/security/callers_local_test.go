package security_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	authzv1 "k8s.io/api/authorization/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/operator"
	"github.com/mcpres/mcpres/test/internal/harness"
)

// With --local the caller wrote the McpResources, so only what comes from the cluster can be kept from
// them. Their own permissions on the sources decide, and a permission to the operator's content does not count.
func TestEachLocalCallerAgainstEachMethod(t *testing.T) {
	t.Parallel()
	subjects := map[string]harness.Namespace{"first": harness.NewNamespace(t), "foreign": harness.NewNamespace(t)}
	var resources []*v1alpha1.McpResource
	for name, ns := range subjects {
		ns.ConfigMap(name, "page-of-"+name, "content of "+name)
		resources = append(resources,
			manifest(t, ns, name, fmt.Sprintf("source: {configMap: {name: %s, key: page-of-%[1]s}}", name)),
			manifest(t, ns, name+"-pages", fmt.Sprintf("uri: 'mcp://%s/%s/{page}', source: {configMap: {name: %[2]s, key: $(page)}}", ns.Name, name)))
	}

	for _, caller := range []struct {
		name, group, resource string
		in, reads             []string
	}{
		{"one-namespace", "", "configmaps", []string{"first"}, []string{"first"}},
		{"both-namespaces", "", "configmaps", []string{"first", "foreign"}, []string{"first", "foreign"}},
		{"content-only", "mcpres.dev", "mcpresources/content", []string{"first", "foreign"}, nil},
		{"no-permissions", "", "", nil, nil},
	} {
		t.Run(caller.name, func(t *testing.T) {
			user := "local-" + caller.name
			for _, subject := range caller.in {
				mayRead(t, subjects[subject], user, caller.group, caller.resource)
			}
			local := startLocal(t, user, resources)
			harness.EachEra(t, func(t *testing.T, era string) {
				w := &harness.Wire{URL: "http://localhost/mcp", Era: era, Client: local}
				served(t, w.Initialize(t))
				for _, m := range methods {
					if m.era != "" && m.era != era {
						continue
					}
					for subject, ns := range subjects {
						ask := func() *harness.Reply { return m.ask(t, w, "mcp://"+ns.Name+"/"+subject) }
						if slices.Contains(caller.reads, subject) {
							awaitReply(t, func() *harness.Reply { return served(t, ask()) }, strings.ReplaceAll(m.shows, "SUBJECT", subject))
						} else if body := ask().Body; strings.Contains(body, "content of "+subject) || strings.Contains(body, "/page-of-"+subject) ||
							strings.Contains(body, `"page-of-`+subject) {
							t.Errorf("%s shows %s: %s", m.name, subject, body)
						}
					}
				}
			})
		})
	}
}

func manifest(t *testing.T, ns harness.Namespace, name, spec string) *v1alpha1.McpResource {
	t.Helper()
	var resource v1alpha1.McpResource
	harness.Check(t, yaml.UnmarshalStrict(fmt.Appendf(nil, "{metadata: {namespace: %s, name: %s}, spec: {%s}}", ns.Name, name, spec), &resource))
	return &resource
}

// mayRead grants a user a resource in one namespace, and waits until the API server knows.
func mayRead(t *testing.T, ns harness.Namespace, user, group, resource string) {
	t.Helper()
	ns.Apply(fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: %s},
		rules: [{apiGroups: [%q], resources: [%s], verbs: [get, list, watch]}]}`, user, group, resource))
	ns.Apply(fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %s},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[1]s}, subjects: [{kind: User, name: %[1]s}]}`, user))
	resource, subresource, _ := strings.Cut(resource, "/")
	awaitReview(t, user, authzv1.ResourceAttributes{Verb: "get", Group: group, Resource: resource, Subresource: subresource, Namespace: ns.Name}, true)
}

// startLocal returns a client whose requests a Local answers, with the permissions of user.
func startLocal(t *testing.T, user string, resources []*v1alpha1.McpResource) *http.Client {
	t.Helper()
	config := rest.CopyConfig(harness.Cluster.Config)
	config.Impersonate.UserName = user
	local, err := operator.StartLocal(t.Context(), config, operator.LocalOptions{
		Resources: resources, Unreadable: func(*v1alpha1.McpResource, *failure.Error) {},
	})
	harness.Check(t, err)
	return &http.Client{Transport: toLocal{local}}
}

type toLocal struct{ local *operator.Local }

func (l toLocal) RoundTrip(r *http.Request) (*http.Response, error) {
	var body []byte
	if r.Body != nil {
		defer r.Body.Close()
		var err error
		if body, err = io.ReadAll(r.Body); err != nil {
			return nil, err
		}
	}
	return l.local.Do(r.Context(), r.Method, r.Header, body)
}
