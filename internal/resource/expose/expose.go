// Package expose works out the McpResources that publish the platform, a namespace, a workload, a
// ConfigMap or a Secret, and what a second run makes of those that exist. It talks to no cluster. The host
// of each URI is the namespace, so no other namespace can declare it.
package expose

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/mcpres/mcpres/api/v1alpha1"
)

// Plan is the McpResources of some subjects.
type Plan struct {
	// Wanted are those to write.
	Wanted []*v1alpha1.McpResource
	// Unwanted are those that the options leave out. An earlier run may have written them.
	Unwanted []*v1alpha1.McpResource
}

// Join adds another Plan's McpResources, each once.
func (p *Plan) Join(other Plan) {
	for _, resource := range other.Wanted {
		p.add(true, resource)
	}
	for _, resource := range other.Unwanted {
		p.add(false, resource)
	}
}

// Has reports whether the Plan wants or leaves out an McpResource of this one's namespace and name.
func (p *Plan) Has(resource *v1alpha1.McpResource) bool {
	same := func(r *v1alpha1.McpResource) bool {
		return r.Namespace == resource.Namespace && r.Name == resource.Name
	}
	return slices.ContainsFunc(p.Wanted, same) || slices.ContainsFunc(p.Unwanted, same)
}

func (p *Plan) add(wanted bool, resource *v1alpha1.McpResource) {
	switch {
	case p.Has(resource):
	case wanted:
		p.Wanted = append(p.Wanted, resource)
	default:
		p.Unwanted = append(p.Unwanted, resource)
	}
}

// ConfigMap returns the McpResource that serves each key of a ConfigMap.
func ConfigMap(namespace, name string) *v1alpha1.McpResource {
	return resource(namespace, "configmap-"+name, v1alpha1.McpResourceSpec{
		URI:         fmt.Sprintf("configmap://%s/%s/{key}", namespace, name),
		Description: fmt.Sprintf("A key of the ConfigMap %s.", name),
		Source:      v1alpha1.Source{ConfigMap: &v1alpha1.ConfigMapSource{Name: name, Key: "$(key)"}},
	})
}

// Secret returns the McpResource that serves the shape of a Secret.
func Secret(namespace, name string) *v1alpha1.McpResource {
	return resource(namespace, "secret-"+name, v1alpha1.McpResourceSpec{
		URI:         fmt.Sprintf("secret://%s/%s", namespace, name),
		Description: fmt.Sprintf("The type and keys of the Secret %s, without its values.", name),
		Source:      v1alpha1.Source{Secret: &v1alpha1.SecretSource{Name: name}},
	})
}

func resource(namespace, name string, spec v1alpha1.McpResourceSpec) *v1alpha1.McpResource {
	if len(name) > validation.DNS1123SubdomainMaxLength {
		// The digest keeps apart the names that differ only in what is cut.
		suffix := fmt.Sprintf("-%.5x", sha256.Sum256([]byte(name)))
		name = strings.TrimRight(name[:validation.DNS1123SubdomainMaxLength-len(suffix)], ".-") + suffix
	}
	return &v1alpha1.McpResource{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "McpResource"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       spec,
	}
}
