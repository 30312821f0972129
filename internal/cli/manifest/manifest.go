// Package manifest reads McpResources from files, and checks them as the API server would on their
// creation. It talks to no cluster.
package manifest

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/kube"
)

const kind = "McpResource"

// Set is what some files hold.
type Set struct {
	// Resources are those that the API server would accept, in the order of the files.
	Resources []Resource
	// Findings say what is wrong with the others, and with the files.
	Findings []Finding
	// Namespaces are those that any object declares or stands in, sorted.
	Namespaces []string
	// Files counts the files, Declared their McpResources, and Others their objects of other kinds.
	Files, Declared, Others int
}

// Resource is an McpResource with the defaults of the CRD. Its namespace is "" if the file names none.
type Resource struct {
	*v1alpha1.McpResource

	place place
}

// Position returns the line of a field such as spec.parameters[0].pattern, or else that of the nearest
// field above it.
func (r Resource) Position(field string) Position { return r.place.find(field) }

// Finding returns a Finding about a field.
func (r Resource) Finding(field, message string) Finding {
	return Finding{Position: r.Position(field), Name: r.Name, Message: message}
}

// Position is a line of a file.
type Position struct {
	File string
	Line int
}

func (p Position) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// Finding is one thing that is wrong.
type Finding struct {
	Position

	// Name is that of the McpResource, if it is known.
	Name    string
	Message string
	// Warning marks what may be right after all.
	Warning bool
}

// String has the form of a compiler's message, which editors and CI systems link to the line.
func (f Finding) String() string {
	severity, about := "error", ""
	if f.Warning {
		severity = "warning"
	}
	if f.Name != "" {
		about = kind + " " + f.Name + ": "
	}
	return fmt.Sprintf("%s: %s: %s%s", f.Position, severity, about, f.Message)
}

// Sort orders findings by file and line.
func Sort(findings []Finding) {
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(strings.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), strings.Compare(a.Message, b.Message))
	})
}

// Read reads files, the YAML and JSON files under directories, and for "-" stdin. Its error is about
// a path that cannot be read. What is wrong within a file is among the Findings.
func Read(ctx context.Context, paths []string, stdin io.Reader) (*Set, error) {
	files, err := expand(paths)
	if err != nil {
		return nil, err
	}
	set := &Set{Files: len(files)}
	for _, path := range files {
		name, text, err := readFile(path, stdin)
		if err != nil {
			return nil, err
		}
		documents, findings := split(name, text)
		set.Findings = append(set.Findings, findings...)
		for _, d := range documents {
			if err := set.add(ctx, d.value, d.place); err != nil {
				return nil, err
			}
		}
	}
	slices.Sort(set.Namespaces)
	set.Namespaces = slices.Compact(set.Namespaces)
	return set, ctx.Err()
}

// add takes in a document or an item of a list.
func (s *Set) add(ctx context.Context, value any, at place) error {
	if items, bare := value.([]any); bare && slices.ContainsFunc(items, meansMcpResource) {
		s.Findings = append(s.Findings, Finding{Position: at.find(""), Message: "Kubernetes does not accept a bare list; put it under items, with apiVersion: v1 and kind: List"})
	}
	fields, ok := value.(map[string]any)
	if !ok {
		return nil
	}
	object := &unstructured.Unstructured{Object: fields}
	if items, isList := fields["items"].([]any); isList || strings.HasSuffix(object.GetKind(), "List") {
		for i, item := range items {
			if err := s.add(ctx, item, at.item(i)); err != nil {
				return err
			}
		}
		return nil
	}

	if namespace := object.GetNamespace(); namespace != "" {
		s.Namespaces = append(s.Namespaces, namespace)
	} else if object.GetKind() == kube.Namespace.Name && object.GetName() != "" {
		s.Namespaces = append(s.Namespaces, object.GetName())
	}
	if !meansMcpResource(fields) {
		s.Others++
		return nil
	}
	s.Declared++
	return s.addResource(ctx, object, at)
}

func (s *Set) addResource(ctx context.Context, object *unstructured.Unstructured, at place) error {
	rules, err := loadSchema()
	if err != nil {
		return fmt.Errorf("loading the definition of %s: %w", kind, err)
	}
	findings := at.repeatedKeys()
	resource, faults := rules.admit(ctx, object)
	for _, fault := range faults {
		findings = append(findings, Finding{Position: at.find(fault.field), Message: fault.message})
	}
	for _, finding := range findings {
		finding.Name = object.GetName()
		s.Findings = append(s.Findings, finding)
	}
	if len(findings) == 0 {
		s.Resources = append(s.Resources, Resource{McpResource: resource, place: at})
	}
	return nil
}

// meansMcpResource is true as well if either the kind or the API group is misspelt, since the object
// would otherwise be passed over as one of another kind.
func meansMcpResource(value any) bool {
	fields, _ := value.(map[string]any)
	object := unstructured.Unstructured{Object: fields}
	group, _, _ := strings.Cut(object.GetAPIVersion(), "/")
	if strings.EqualFold(group, v1alpha1.GroupVersion.Group) {
		return object.GetKind() != "McpHistory"
	}
	return object.GetKind() == kind
}
