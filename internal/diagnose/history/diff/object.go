// Package diff says how two versions of a Kubernetes object differ, in a form that is redacted and
// short. It has no client and no clock.
//
// Parse takes an object apart, Object.Snapshot redacts it, and Compare sets two snapshots against
// each other. Only an Object holds unredacted text.
package diff

import (
	"hash/maphash"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/mcpres/mcpres/internal/base/plainjson"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/redact/scrub"
)

// seed keys the sums by which hidden values are compared. Neither it nor a sum leaves the process.
var seed = maphash.MakeSeed()

// derivedAnnotation matches the annotations in which controllers keep their own state.
var derivedAnnotation = regexp.MustCompile(`^(deployment|pv|volume|volume\.beta|batch|control-plane\.alpha)\.kubernetes\.io/|` +
	`^autoscaling\.alpha\.kubernetes\.io/(conditions|current-metrics)$|^deprecated\.daemonset\.|^cni\.projectcalico\.org/|^k8s\.v1\.cni\.cncf\.io/network-status$|` +
	`^rollout\.argoproj\.io/(revision|workload-generation)$`)

// Object is one version of an object, as a list of its values. Its status is not among them, but for the
// conditions of a cluster-scoped one.
type Object struct {
	source *unstructured.Unstructured
	kind   kube.Kind
	leaves []leaf
	sum    uint64
	// binding is set for a RoleBinding.
	binding *Binding
}

// place is where a value stands in its object.
type place struct {
	parent *place
	// key is a map's key, or else the name or index of a list's item.
	key  string
	item bool
	// name is that of the list item, if it has one.
	name string
	sum  uint64
}

func (p *place) below(key string) *place {
	next := &place{parent: p, key: key}
	if next.sum = maphash.String(seed, key); p != nil {
		next.sum += p.sum * 31
	}
	return next
}

// steps returns the places from the object's top down to p.
func (p *place) steps() []*place {
	var steps []*place
	for ; p != nil; p = p.parent {
		steps = append(steps, p)
	}
	slices.Reverse(steps)
	return steps
}

// leaf is a scalar, a list of strings, or an empty map or list.
type leaf struct {
	at *place
	// raw is the value, and scrubbed is what is left of it after package scrub.
	raw, scrubbed any
	// command is the command that stands before a list of args.
	command []string
	sum     uint64
}

// Parse takes an object of the given kind apart. It does not change it.
func Parse(kind kube.Kind, source *unstructured.Unstructured) *Object {
	o := &Object{source: source, kind: kind}
	metadata, _ := source.Object["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	annotations = maps.Clone(annotations)
	maps.DeleteFunc(annotations, func(key string, _ any) bool { return derivedAnnotation.MatchString(key) })

	raw := maps.Clone(source.Object)
	raw["metadata"] = map[string]any{"labels": metadata["labels"], "annotations": annotations}
	// A Secret's metadata often holds a copy or a digest of its values.
	if kind == kube.Secret {
		delete(raw, "metadata")
	}
	raw["kind"] = kind.Name
	delete(raw, "apiVersion")
	delete(raw, "status")
	o.condense(raw)
	scrubbed := runtime.DeepCopyJSON(raw)
	scrub.Embedded(scrubbed)
	scrub.Env(scrubbed, nil)
	delete(scrubbed, "kind")
	o.walkMap(nil, raw, scrubbed)
	return o
}

// Same reports whether the snapshot is known to hold just what the object does.
func (o *Object) Same(s *Snapshot) bool { return o.sum == s.sum }

func (o *Object) walkMap(at *place, raw, scrubbed map[string]any) {
	for _, key := range slices.Sorted(maps.Keys(scrubbed)) {
		// The item's name is part of the path already.
		if key == "name" && at != nil && at.item && (at.key == at.name || strings.HasPrefix(at.key, at.name+"#")) && len(raw) > 1 {
			continue
		}
		l := leaf{at: at.below(key), raw: raw[key], scrubbed: scrubbed[key]}
		if key == "args" {
			l.command, _ = stringsOf(scrubbed["command"])
		}
		o.walk(l)
	}
}

func (o *Object) walk(l leaf) {
	if l.raw == nil || o.isDerived(l.at) {
		return
	}
	switch scrubbed := l.scrubbed.(type) {
	case map[string]any:
		// An empty map may mean something, as in podSelector: {}, but not in metadata.
		if raw, _ := l.raw.(map[string]any); len(scrubbed) > 0 || len(raw) > 0 || isMetadata(l.at) {
			o.walkMap(l.at, raw, scrubbed)
			return
		}
	case []any:
		if _, plain := stringsOf(scrubbed); !plain {
			raw, _ := l.raw.([]any)
			o.walkList(l.at, raw, scrubbed)
			return
		}
	}
	if text, ok := l.raw.(string); ok {
		l.sum = maphash.String(seed, text)
	} else {
		l.sum = ^maphash.String(seed, encode(l.raw))
	}
	o.leaves = append(o.leaves, l)
	o.sum += maphash.Comparable(seed, [2]uint64{l.at.sum, l.sum})
}

// walkList tells items apart by name where it can, so that a new one does not shift the others.
func (o *Object) walkList(at *place, raw, scrubbed []any) {
	keys := keysOf(scrubbed, "name")
	if at.key == "volumeMounts" {
		keys = keysOf(scrubbed, "mountPath")
	}
	for i := range min(len(raw), len(scrubbed)) {
		key := strconv.Itoa(i)
		if keys != nil {
			key = keys[i]
		}
		item := at.below(key)
		item.item, item.name = true, member(scrubbed[i], "name")
		o.walk(leaf{at: item, raw: raw[i], scrubbed: scrubbed[i]})
		if at.key != "env" {
			continue
		}
		if references := unexpanded(raw, i); references != "" {
			o.walk(leaf{at: item.below(unexpandedKey), raw: references, scrubbed: references})
		}
	}
}

// unexpandedKey is a field that Parse adds to an environment variable, because the order of env matters
// only where a variable refers to another.
const unexpandedKey = "unexpanded"

// reference matches $(NAME), and the $$ that escapes one.
var reference = regexp.MustCompile(`\$\$|\$\(([^)]+)\)`)

// unexpanded returns the references of a variable to others that are only defined after it.
func unexpanded(env []any, i int) string {
	var found []string
	for _, match := range reference.FindAllStringSubmatch(member(env[i], "value"), -1) {
		if match[1] != "" && slices.IndexFunc(env, func(other any) bool { return member(other, "name") == match[1] }) > i {
			found = append(found, match[0])
		}
	}
	slices.Sort(found)
	return strings.Join(slices.Compact(found), ",")
}

// isDerived reports whether a controller fills in the field after the object is made.
func (o *Object) isDerived(at *place) bool {
	switch o.kind {
	case kube.Pod:
		return at.key == "nodeName"
	case kube.PersistentVolumeClaim:
		return at.key == "volumeName"
	case kube.ServiceAccount:
		return at.key == "secrets"
	}
	return false
}

func isMetadata(at *place) bool {
	return at.key == "metadata" || at.parent != nil && at.parent.key == "metadata"
}

// keysOf returns a member of each item, or nil unless all have it. One that occurs again is numbered, as in NAME#2.
func keysOf(items []any, key string) []string {
	keys, seen := make([]string, len(items)), map[string]int{}
	for i, item := range items {
		value := member(item, key)
		if value == "" {
			return nil
		}
		keys[i] = value
		if seen[value]++; seen[value] > 1 {
			keys[i] += "#" + strconv.Itoa(seen[value])
		}
	}
	return keys
}

func member(item any, key string) string {
	members, _ := item.(map[string]any)
	value, _ := members[key].(string)
	return value
}

func stringsOf(value any) (items []string, ok bool) {
	list, ok := value.([]any)
	for _, item := range list {
		text, isString := item.(string)
		if !isString {
			return nil, false
		}
		items = append(items, text)
	}
	return items, ok
}

// encode returns a decoded value as JSON, with <, > and & as they are.
func encode[T any](value T) string { return string(plainjson.Encode(value)) }
