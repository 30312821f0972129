package cli

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/uri"
	"github.com/mcpres/mcpres/internal/cli/manifest"
	"github.com/mcpres/mcpres/internal/operator"
	"github.com/mcpres/mcpres/internal/resource/expose"
)

var (
	everyNamespace = []string{"*"}
	// leadingField finds the field with which most of the operator's refusals begin.
	leadingField = regexp.MustCompile(`^spec[\w.\[\]]*`)
)

// install is what is known of where some manifests will be applied.
type install struct {
	// namespace is that of the McpResources that name none, or "" if it is not known. With onlyNamespace,
	// none may name another.
	namespace     string
	onlyNamespace bool
	// served and sharing are serve's --namespaces and --shared-uri-namespaces. served is nil if not known.
	served, sharing []string
}

// validate returns the McpResources of a Set, each in its namespace, and all that is wrong in the Set.
func (in install) validate(ctx context.Context, set *manifest.Set) (resources []*v1alpha1.McpResource, findings []manifest.Finding, err error) {
	placed, unplaced, findings := in.place(set.Resources)
	served := in.served
	if len(served) == 0 || slices.Contains(served, "*") {
		// An operator that serves all cannot tell a namespace's name from any other host. The files can.
		served = slices.Concat(everyNamespace, slices.DeleteFunc(append(slices.Clone(set.Namespaces), in.namespace), invalidNamespace))
	}
	refused, err := in.refusals(ctx, placed, served)
	if err != nil {
		return nil, nil, err
	}
	// These may be meant for any namespace, so they are checked only against each other.
	refusedUnplaced, err := install{served: everyNamespace, sharing: everyNamespace}.refusals(ctx, unplaced, everyNamespace)
	findings = slices.Concat(set.Findings, findings, refused, refusedUnplaced)
	manifest.Sort(findings)
	return objectsOf(placed), findings, err
}

// place gives copies of the resources their namespace, and sets aside those for which none is known.
func (in install) place(resources []manifest.Resource) (placed, unplaced []manifest.Resource, findings []manifest.Finding) {
	declared := map[client.ObjectKey]manifest.Resource{}
	for _, r := range resources {
		r.McpResource = r.DeepCopy()
		r.Namespace = cmp.Or(r.Namespace, in.namespace)
		first, repeated := declared[client.ObjectKeyFromObject(r)]
		switch {
		case in.onlyNamespace && r.Namespace != in.namespace:
			findings = append(findings, r.Finding("metadata.namespace", fmt.Sprintf("its namespace %s does not match --namespace %s", r.Namespace, in.namespace)))
			continue
		case repeated:
			findings = append(findings, r.Finding("metadata.name", fmt.Sprintf("it would replace the one of this name at %s", first.Position("metadata.name"))))
			continue
		}
		if declared[client.ObjectKeyFromObject(r)] = r; r.Namespace != "" {
			placed = append(placed, r)
		} else {
			r.Namespace = "default"
			unplaced = append(unplaced, r)
		}
	}
	return placed, unplaced, findings
}

// refusals returns what an operator that serves these namespaces would refuse.
func (in install) refusals(ctx context.Context, resources []manifest.Resource, served []string) (findings []manifest.Finding, _ error) {
	refusals, err := operator.Check(ctx, objectsOf(resources), served, in.sharing)
	refused := map[int]bool{}
	for _, refusal := range refusals {
		field, message := cmp.Or(leadingField.FindString(refusal.Message), "spec.source"), refusal.Message
		switch refusal.Reason {
		case v1alpha1.ReasonNamespaceNotServed:
			field = "metadata.namespace"
		case v1alpha1.ReasonURIConflict, v1alpha1.ReasonURINotOwned:
			field = "spec.uri"
		}
		if refusal.Rival >= 0 {
			rival := resources[refusal.Rival]
			message = fmt.Sprintf("McpResource %s at %s holds this URI; change spec.uri in one of the two", rival.Name, rival.Position(field))
		}
		refused[refusal.Resource], findings = true, append(findings, resources[refusal.Resource].Finding(field, message))
	}
	for i, resource := range resources {
		if finding, doubtful := foreignHost(resource); doubtful && in.served == nil && !refused[i] {
			findings = append(findings, finding)
		}
	}
	return findings, err
}

// foreignHost finds a URI whose host may be the name of another namespace, which only the install knows
// for sure. In the schemes that expose writes, the host always is a namespace.
func foreignHost(resource manifest.Resource) (manifest.Finding, bool) {
	scheme, _, _ := strings.Cut(resource.EffectiveURI(), ":")
	host := strings.ToLower(uri.Host(resource.EffectiveURI()))
	if host == resource.Namespace || invalidNamespace(host) {
		return manifest.Finding{}, false
	}
	finding := resource.Finding("spec.uri", fmt.Sprintf(
		"URIs with the host %s belong to namespace %[1]s, if that is served; use the host %s, or say with --namespaces which are served", host, resource.Namespace))
	finding.Warning = !slices.ContainsFunc(expose.Namespace(host, nil, nil).Wanted, func(written *v1alpha1.McpResource) bool {
		return strings.HasPrefix(written.Spec.URI, strings.ToLower(scheme)+":")
	})
	return finding, true
}

func invalidNamespace(name string) bool { return len(validation.IsDNS1123Label(name)) > 0 }

func objectsOf(resources []manifest.Resource) []*v1alpha1.McpResource {
	objects := make([]*v1alpha1.McpResource, len(resources))
	for i, resource := range resources {
		objects[i] = resource.McpResource
	}
	return objects
}
