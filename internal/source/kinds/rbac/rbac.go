// Package rbac describes what a kind of source reads, so that the operator's RBAC and the admission
// policy's checks on authors are both derived from one statement of it.
package rbac

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/kube"
)

// Need is something that a source reads.
type Need struct {
	// operator is what the chart grants the operator for it in the served namespaces.
	operator []grant
	// author is a CEL list of the permissions that the author must hold, each as [verb, group, resource,
	// subresource, name]. In it, SOURCE stands for the source's fields. It is "" if there are none.
	author string
	// most is the greatest length of that list.
	most int
}

type grant struct {
	resource schema.GroupResource
	verbs    []string
}

var (
	watching = []string{"list", "watch"}
	reading  = []string{"get", "list", "watch"}
)

func grants(verbs []string, kinds ...kube.Kind) (all []grant) {
	for _, kind := range kinds {
		all = append(all, grant{kind.Resource.GroupResource(), verbs})
	}
	return all
}

const (
	// hasFixedName is true of a source that is confined to one object.
	hasFixedName = `has(SOURCE.name) && !SOURCE.name.contains('$(')`
	fixedName    = `(` + hasFixedName + ` ? string(SOURCE.name) : '')`
	getOrList    = `(` + hasFixedName + ` ? 'get' : 'list')`
)

// Chosen is the objects of a kind that the source's name and selector choose. The author must be able
// to get the one, or to list all.
func Chosen(kind kube.Kind) Need {
	return Need{
		operator: grants(reading, kind), most: 1,
		author: fmt.Sprintf(`[[%s, '%s', '%s', '', %s]]`, getOrList, kind.Resource.Group, kind.Resource.Resource, fixedName),
	}
}

// Listed is all objects of some kinds.
func Listed(kinds ...kube.Kind) Need {
	permissions := make([]string, len(kinds))
	for i, kind := range kinds {
		permissions[i] = fmt.Sprintf(`['list', '%s', '%s', '', '']`, kind.Resource.Group, kind.Resource.Resource)
	}
	return Need{operator: grants(watching, kinds...), author: "[" + strings.Join(permissions, ", ") + "]", most: len(kinds)}
}

// Referenced is the one object whose name stands in one of these fields, such as
// "ca.secretKeyRef.name". At most one of them may be set.
func Referenced(kind kube.Kind, fields ...string) Need {
	// Each path is spelled out, since an optional value that is kept in a CEL variable reads as absent.
	names := "SOURCE.?" + strings.Join(fields, ", SOURCE.?")
	return Need{
		operator: grants(reading, kind), most: 1,
		author: fmt.Sprintf(`[%s].filter(name, name.hasValue()).map(name, ['get', '%s', '%s', '', string(name.value())])`,
			names, kind.Resource.Group, kind.Resource.Resource),
	}
}

// Unserved is objects that the operator reads for its own use, such as Secrets in order to redact
// their values. The author needs no permission on them.
func Unserved(kinds ...kube.Kind) Need { return Need{operator: grants(reading, kinds...)} }

var podLogs = []grant{{schema.GroupResource{Resource: "pods/log"}, []string{"get"}}}

// AllLogs is the logs of any pod.
func AllLogs() Need {
	return Need{operator: podLogs, author: `[['get', '', 'pods', 'log', '']]`, most: 1}
}

// ChosenLogs is the logs of the pod that the source names, or else of any that it finds in a list.
func ChosenLogs() Need {
	return Need{
		operator: append(grants(reading, kube.Pod), podLogs...), most: 2,
		author: `[['get', '', 'pods', 'log', ` + fixedName + `]] + (` + hasFixedName + ` ? [] : [['list', '', 'pods', '', '']])`,
	}
}

// groupOf is the API group of what has an apiVersion.
func groupOf(holder string) string {
	return fmt.Sprintf(`(%s.apiVersion.contains('/') ? %[1]s.apiVersion.split('/')[0] : '')`, holder)
}

// ChosenResource is like Chosen, for the kind in the source's fields apiVersion and resource. The chart
// grants the operator the usual kinds, and an admin adds others.
func ChosenResource(usual ...kube.Kind) Need {
	return Need{
		operator: grants(reading, usual...), most: 1,
		author: `[[` + getOrList + `, ` + groupOf("SOURCE") + `, string(SOURCE.resource), '', ` + fixedName + `]]`,
	}.when("has(SOURCE.resource)")
}

// ChosenKind is like Chosen, for the one of these kinds that the source's field kind names. If a
// parameter stands there, it is for every kind that the parameter's enum allows.
func ChosenKind(kinds kube.Kinds) Need {
	rows := make([]string, len(kinds))
	for i, kind := range kinds {
		rows[i] = fmt.Sprintf(`['%s', '%s', '%s']`, kind.Lower(), kind.Resource.Group, kind.Resource.Resource)
	}
	const allowed = `SOURCE.kind.lowerAscii() == kind[0] || SOURCE.kind.startsWith('$(') && object.spec.?parameters.orValue([]).all(p, ` +
		`'$(' + p.name + ')' != SOURCE.kind || !has(p.enum) || p.enum.exists(value, value.lowerAscii() == kind[0] || !value.matches('^[ -~]*$')))`
	return Need{
		operator: grants(watching, kinds...), most: len(kinds),
		author: `[` + strings.Join(rows, ", ") + `].filter(kind, ` + allowed + `).map(kind, [` + getOrList + `, kind[1], kind[2], '', ` + fixedName + `])`,
	}.when("has(SOURCE.kind)")
}

// maxCustomKinds is the API's limit on the field kinds.
const maxCustomKinds = 16

// CustomKinds is all objects of the kinds in the source's field kinds. The chart grants the operator the
// well-known ones, and an admin adds others.
func CustomKinds() Need {
	return Need{
		author: `SOURCE.kinds.map(kind, ['list', ` + groupOf("kind") + `, string(kind.resource), '', ''])`, most: maxCustomKinds,
	}.when("has(SOURCE.kinds)")
}

// Unless drops the requirement on the author if the source's field omit holds the part.
func (n Need) Unless(part v1alpha1.Part) Need {
	return n.when(fmt.Sprintf(`!has(SOURCE.omit) || !('%s' in SOURCE.omit)`, part))
}

// If drops the requirement on the author unless the source's field include holds the extra. The operator
// is granted it all the same, also by the role that a namespace's admin binds to opt in. So it must be
// something that the built-in role admin may read.
func (n Need) If(extra v1alpha1.Extra) Need {
	return n.when(fmt.Sprintf(`has(SOURCE.include) && '%s' in SOURCE.include`, extra))
}

// OfAuthorOnly grants the operator nothing. It is for cluster-scoped kinds, which an admin grants.
func (n Need) OfAuthorOnly() Need {
	n.operator = nil
	return n
}

// All is several needs as one.
func All(needs ...Need) (all Need) {
	var lists []string
	for _, need := range needs {
		all.operator, all.most = append(all.operator, need.operator...), all.most+need.most
		if need.author != "" {
			lists = append(lists, need.author)
		}
	}
	all.author = cmp.Or(strings.Join(lists, " +\n"), "[]")
	return all
}

// WithQueries drops the requirement on the author unless the source has a query or allows queries.
func (n Need) WithQueries() Need {
	return n.when(`has(SOURCE.query) || has(SOURCE.queries) && SOURCE.queries == 'Enabled'`)
}

func (n Need) when(condition string) Need {
	n.author = "(" + condition + " ? " + n.author + " : [])"
	return n
}

// Within is for a Need whose fields are in an optional field of the source.
func (n Need) Within(field string) Need {
	n.author = strings.ReplaceAll(n.author, "SOURCE", "SOURCE."+field)
	return n.when("has(SOURCE." + field + ")")
}
