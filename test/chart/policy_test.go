package chart_test

import (
	"crypto/rand"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/mcpres/mcpres/api/v1alpha1"
)

// parsePermission reads a permission as the policy words it: "get pods/log named web-0", "list deployments.apps".
func parsePermission(permission string) authorizationv1.ResourceAttributes {
	var action authorizationv1.ResourceAttributes
	permission, action.Name, _ = strings.Cut(permission, " named ")
	action.Verb, permission, _ = strings.Cut(permission, " ")
	permission, action.Subresource, _ = strings.Cut(permission, "/")
	action.Resource, action.Group, _ = strings.Cut(permission, ".")
	return action
}

// author returns a client of a new user who may write McpResources in the served namespace, and has the permissions.
func author(t *testing.T, permissions ...string) client.Client {
	t.Helper()
	name := "author-" + strings.ToLower(rand.Text())
	meta := metav1.ObjectMeta{Namespace: served, Name: name}
	role := &rbacv1.Role{ObjectMeta: meta}
	for _, permission := range append(permissions, "create mcpresources.mcpres.dev", "update mcpresources.mcpres.dev") {
		action := parsePermission(permission)
		role.Rules = append(role.Rules, rbacv1.PolicyRule{
			Verbs:         []string{action.Verb},
			APIGroups:     []string{action.Group},
			Resources:     []string{strings.TrimSuffix(action.Resource+"/"+action.Subresource, "/")},
			ResourceNames: strings.Fields(action.Name),
		})
	}
	check(t, cluster.Client.Create(t.Context(), role))
	check(t, cluster.Client.Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: meta,
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: name}},
	}))
	eventually(t, func() error { return may(t, name, served, "create mcpresources.mcpres.dev", true) })

	config := rest.CopyConfig(cluster.Config)
	config.Impersonate.UserName = name
	c, err := client.New(config, client.Options{Scheme: cluster.Client.Scheme(), Mapper: cluster.Client.RESTMapper()})
	check(t, err)
	return c
}

func resource(t *testing.T, source string) *v1alpha1.McpResource {
	t.Helper()
	r := &v1alpha1.McpResource{ObjectMeta: metav1.ObjectMeta{Namespace: served, GenerateName: "test-"}}
	r.Spec.URI = "test://shop/{x}"
	check(t, yaml.UnmarshalStrict([]byte(source), &r.Spec.Source))
	return r
}

func refusal(err error, permission string) error {
	if !apierrors.IsForbidden(err) || !strings.HasSuffix(err.Error(), "in namespace shop you lack permission to "+permission) {
		return fmt.Errorf("want a refusal that names %q, got: %v", permission, err) //nolint:errorlint // It may be nil.
	}
	return nil
}

func awaitPolicy(t *testing.T) {
	t.Helper()
	nobody := author(t)
	eventually(t, func() error {
		return refusal(nobody.Create(t.Context(), resource(t, `events: {}`), client.DryRunAll), "list events")
	})
}

func TestAuthorsPublishOnlyWhatTheyCanRead(t *testing.T) {
	awaitPolicy(t)
	const (
		selector = `selector: {matchLabels: {app: web}}`
		url      = `url: "https://api.example.com"`
		postgres = `host: db, database: d, secretRef: {name: login}`
		bare     = `omit: [logs, configmaps, secrets, events]`
	)
	roles := listing("roles.rbac.authorization.k8s.io rolebindings.rbac.authorization.k8s.io")
	anyLog := []string{"get pods/log", "list pods"}
	common := listing("replicasets.apps deployments.apps statefulsets.apps daemonsets.apps cronjobs.batch jobs.batch pods services " +
		"ingresses.networking.k8s.io networkpolicies.networking.k8s.io persistentvolumeclaims " +
		"horizontalpodautoscalers.autoscaling poddisruptionbudgets.policy resourcequotas limitranges serviceaccounts")
	// As many as the API allows, which is more than one policy can check.
	var customKinds, customPermissions []string
	for i := range 16 {
		customKinds = append(customKinds, fmt.Sprintf("{apiVersion: example.com/v1, resource: kind%ds}", i))
		customPermissions = append(customPermissions, fmt.Sprintf("list kind%ds.example.com", i))
	}
	tests := map[string][]string{
		`problems: {kinds: [` + strings.Join(customKinds, ",") + `]}`: slices.Concat(common, listing("configmaps secrets events"), customPermissions),

		`problems: {omit: [secrets, events]}`:                                         slices.Concat(common, listing("configmaps")),
		`workload: {kind: $(x), name: web}`:                                           slices.Concat(common, listing("controllerrevisions.apps configmaps secrets events"), []string{"get pods/log"}),
		`workload: {kind: Job, name: web, omit: [logs, configmaps, secrets, events]}`: slices.Concat(common, listing("controllerrevisions.apps")),
		`changes: {kinds: [{apiVersion: example.com/v1, resource: widgets}]}`:         slices.Concat(common, listing("controllerrevisions.apps configmaps secrets widgets.example.com")),

		`symptoms: {omit: [configmaps, secrets, events]}`: slices.Concat(common, listing("controllerrevisions.apps"), []string{"get pods/log"}),

		`symptoms: {` + bare + `, include: [rbac]}`: slices.Concat(common, listing("controllerrevisions.apps"), roles),
		`workload: {kind: Job, name: web, ` + bare + `, include: [rbac, lastlogs], kinds: [{apiVersion: example.com/v1, resource: widgets}]}`: slices.Concat(common, listing("controllerrevisions.apps widgets.example.com"), roles),
		`changes: {omit: [configmaps, secrets], include: [rbac, problems, lastlogs]}`:                                                         slices.Concat(common, listing("controllerrevisions.apps events"), roles, []string{"get pods/log"}),
		`changes: {` + bare + `, include: [problems, lastlogs, releases]}`:                                                                    slices.Concat(common, listing("controllerrevisions.apps")),
		`problems: {` + bare + `, include: [cluster]}`: slices.Concat(common, listing("nodes apiservices.apiregistration.k8s.io priorityclasses.scheduling.k8s.io storageclasses.storage.k8s.io "+
			"mutatingwebhookconfigurations.admissionregistration.k8s.io validatingwebhookconfigurations.admissionregistration.k8s.io")),

		`metrics: {}`:                 common[:7],
		`metrics: {queries: Enabled}`: slices.Concat(common[:7], []string{"get pods/log"}),
		`metrics: {query: up}`:        slices.Concat(common[:7], []string{"get pods/log"}),

		`podLogs: {workload: {kind: rollout, name: web, kinds: [{apiVersion: argoproj.io/v1alpha1, resource: rollouts}]}}`: slices.Concat(anyLog, listing("rollouts.argoproj.io")),

		`object: {kind: NetworkPolicy, name: web}`: {"get networkpolicies.networking.k8s.io named web"},
		`object: {kind: $(x), selector: {}}`:       slices.Concat(common, listing("configmaps endpointslices.discovery.k8s.io")),

		`object: {kind: RoleBinding, name: web, include: [rbac]}`: {"get rolebindings.rbac.authorization.k8s.io named web"},

		`configMap: {name: app}`:                        {"get configmaps named app"},
		`configMap: {name: app, key: $(x)}`:             {"get configmaps named app"},
		`configMap: {name: app, ` + selector + `}`:      {"get configmaps named app"},
		`configMap: {name: app-$(x)}`:                   {"list configmaps"},
		`configMap: {name: $(x), ` + selector + `}`:     {"list configmaps"},
		`secret: {name: db}`:                            {"get secrets named db"},
		`secret: {name: $(x), ` + selector + `}`:        {"list secrets"},
		`podLogs: {name: web-0}`:                        {"get pods/log named web-0"},
		`podLogs: {name: web-$(x)}`:                     anyLog,
		`podLogs: {` + selector + `}`:                   anyLog,
		`podLogs: {workload: {kind: Job, name: j}}`:     anyLog,
		`events: {regarding: {kind: Pod, name: p}}`:     {"list events"},
		`inline: {text: hello}`:                         nil,
		`file: {volume: docs, path: a.md}`:              nil,
		`http: {` + url + `}`:                           nil,
		`sql: {query: q, sqlite: {volume: v, path: p}}`: nil,

		`object: {apiVersion: apps/v1, resource: deployments, name: web}`:  {"get deployments.apps named web"},
		`object: {apiVersion: apps/v1, resource: deployments, name: $(x)}`: {"list deployments.apps"},
		`object: {apiVersion: v1, resource: services, selector: {}}`:       {"list services"},
		`object: {apiVersion: example.com/v2, resource: widgets, name: w}`: {"get widgets.example.com named w"},

		`http: {` + url + `, auth: {bearer: {secretKeyRef: {name: s, key: k}}}}`:          {"get secrets named s"},
		`http: {` + url + `, auth: {header: {name: X, secretKeyRef: {name: s, key: k}}}}`: {"get secrets named s"},
		`http: {` + url + `, ca: {configMapKeyRef: {name: ca, key: k}}}`:                  {"get configmaps named ca"},
		`sql: {query: q, postgres: {` + postgres + `}}`:                                   {"get secrets named login"},

		`http: {` + url + `, auth: {basic: {secretRef: {name: s}}}, ca: {secretKeyRef: {name: ca, key: k}}}`:           {"get secrets named s", "get secrets named ca"},
		`sql: {query: q, postgres: {` + postgres + `, sslMode: verify-ca, ca: {secretKeyRef: {name: ca, key: k}}}}`:    {"get secrets named login", "get secrets named ca"},
		`sql: {query: q, postgres: {` + postgres + `, sslMode: verify-ca, ca: {configMapKeyRef: {name: ca, key: k}}}}`: {"get secrets named login", "get configmaps named ca"},
	}
	kinds := map[v1alpha1.SourceType]bool{}
	for source, permissions := range tests {
		kinds[resource(t, source).Spec.Source.Type()] = true
		t.Run(source, func(t *testing.T) {
			check(t, author(t, permissions...).Create(t.Context(), resource(t, source), client.DryRunAll))
			for i, permission := range permissions {
				if i < len(common) && len(permissions) > len(common) && !strings.Contains(source, "kind0s") {
					continue // one source tries each of these
				}
				// The same permission on another object is no substitute.
				others := slices.Clone(permissions)
				others[i] = strings.Split(permission, " named ")[0] + " named another"
				check(t, refusal(author(t, others...).Create(t.Context(), resource(t, source), client.DryRunAll), permission))
			}
		})
	}
	if want := reflect.TypeFor[v1alpha1.Source]().NumField(); len(kinds) != want {
		t.Errorf("the table covers %d of the %d kinds of source", len(kinds), want)
	}
}

func listing(resources string) (permissions []string) {
	for resource := range strings.FieldsSeq(resources) {
		permissions = append(permissions, "list "+resource)
	}
	return permissions
}

func TestAnEnumOfKindsNarrowsThePermissionsNeeded(t *testing.T) {
	awaitPolicy(t)
	r := resource(t, `object: {kind: $(x), selector: {}}`)
	r.Spec.Parameters = []v1alpha1.Parameter{{Name: "x", Enum: []string{"Service", "job"}}}
	check(t, author(t, listing("services jobs.batch")...).Create(t.Context(), r.DeepCopy(), client.DryRunAll))
	check(t, refusal(author(t, "list jobs.batch").Create(t.Context(), r.DeepCopy(), client.DryRunAll), "list services"))

	// The operator folds the letter case of all Unicode, so that this one names ServiceAccounts.
	r.Spec.Parameters[0].Enum = []string{"\u017Ferviceaccount"}
	if err := author(t).Create(t.Context(), r, client.DryRunAll); !apierrors.IsForbidden(err) {
		t.Errorf("got %v", err)
	}
}

func TestEverySpecChangeIsChecked(t *testing.T) {
	awaitPolicy(t)
	published := resource(t, `configMap: {name: app}`)
	check(t, cluster.Client.Create(t.Context(), published))
	outsider := author(t, "get configmaps named mine")

	widened := published.DeepCopy()
	widened.Spec.Redact = &v1alpha1.Redaction{Builtins: v1alpha1.BuiltinsDisabled}
	check(t, refusal(outsider.Update(t.Context(), widened), "get configmaps named app"))

	published.Labels = map[string]string{"team": "web"}
	check(t, outsider.Update(t.Context(), published))

	own := resource(t, `configMap: {name: mine}`)
	check(t, outsider.Create(t.Context(), own))
	own.Spec.Source.ConfigMap.Name = "app"
	check(t, refusal(outsider.Update(t.Context(), own), "get configmaps named app"))
}
