package diff

import (
	"encoding/base64"
	"fmt"
	"hash/maphash"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unique"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/redact"
)

const (
	maxPath = 200
	// fieldOverhead is about what a Field takes besides its texts.
	fieldOverhead = 64
)

// MoreLabels is a key that no label can have. It stands for those that were left out.
const MoreLabels = "*"

// Snapshot is one version of an object, redacted. Its JSON is part of the stored format.
type Snapshot struct {
	Kind       string            `json:"kind"`
	Name       string            `json:"name"`
	Version    string            `json:"version"`
	Generation int64             `json:"generation,omitempty"`
	Labels     map[string]string `json:"labels,omitempty"`
	// Selects is a Service's selector.
	Selects map[string]string `json:"selects,omitempty"`
	// CronJob is the name of the one that a Job was started from.
	CronJob string   `json:"cronJob,omitempty"`
	Helm    *Helm    `json:"helm,omitempty"`
	Binding *Binding `json:"binding,omitempty"`
	// Fields are sorted by path.
	Fields []Field `json:"fields,omitempty"`
	// Bare says that Fields were dropped to save room.
	Bare bool `json:"bare,omitempty"`

	// sum stands for all values. It is 0 in a snapshot that was read from storage.
	sum uint64
}

// Field is one value of a Snapshot.
type Field struct {
	Path string `json:"path"`
	Text string `json:"text,omitempty"`
	// Env marks the literal value of an environment variable.
	Env bool `json:"env,omitempty"`
	// Template marks a part of a pod template, or of a pod's spec.
	Template bool `json:"template,omitempty"`

	// sum stands for the unredacted value, and hiddenSum for the lines of it that redaction altered.
	sum, hiddenSum uint64
}

// Size returns about how many bytes of memory the fields take.
func (s *Snapshot) Size() int {
	size := 0
	for _, field := range s.Fields {
		size += len(field.Path) + len(field.Text) + fieldOverhead
	}
	return size
}

// WithoutFields returns a copy that can tell only that the object has changed, and not how.
func (s *Snapshot) WithoutFields() *Snapshot {
	bare := *s
	bare.Fields, bare.Bare = nil, true
	return &bare
}

// Snapshot redacts the object.
func (o *Object) Snapshot(rules Rules) *Snapshot {
	s := &Snapshot{
		Kind: o.source.GetKind(), Name: rules.Name(o.source.GetName()), Version: o.source.GetResourceVersion(),
		Generation: o.source.GetGeneration(), Labels: rules.Labels(o.source.GetLabels()),
		Fields: make([]Field, len(o.leaves)), sum: o.sum, Helm: rules.helmOf(o.source),
	}
	if o.binding != nil {
		s.Binding = &Binding{Role: rules.Name(o.binding.Role), Accounts: xslices.Map(o.binding.Accounts, rules.Name)}
	}
	if o.kind.Is(kube.Global) {
		// Its conditions change without a new generation, and no selector applies to it.
		s.Generation, s.Labels, s.Helm = 0, nil, nil
	}
	switch o.kind {
	case kube.Service:
		selector, _, _ := unstructured.NestedStringMap(o.source.Object, "spec", "selector")
		s.Selects = rules.Labels(selector)
	case kube.Job:
		// Older versions of kubectl create job --from do not mark the CronJob as the controller.
		for _, owner := range o.source.GetOwnerReferences() {
			if owner.Kind == kube.CronJob.Name {
				s.CronJob = rules.Name(owner.Name)
			}
		}
	case kube.Secret:
		// Its labels are never shown, so only those that a selector needs are kept.
		count := len(s.Labels)
		if maps.DeleteFunc(s.Labels, func(key, _ string) bool { return !rules.Selected[key] }); len(s.Labels) < count {
			s.Labels[MoreLabels] = redact.Placeholder
		}
	}
	for i, l := range o.leaves {
		field := Field{sum: l.sum}
		field.Path, field.Template = o.path(l.at, rules)
		field.Text, field.Env = o.text(l, field.Path, rules)
		if raw, ok := l.raw.(string); ok && raw != field.Text {
			field.hiddenSum = sumOfAltered(raw, field.Text)
		}
		s.Fields[i] = field
	}
	slices.SortStableFunc(s.Fields, func(a, b Field) int { return strings.Compare(a.Path, b.Path) })
	return s
}

var (
	plainKey = regexp.MustCompile(`^[\w-]+$`)
	// podTemplate matches the start of a path that leads into a pod template.
	podTemplate = regexp.MustCompile(`^(?:spec\.jobTemplate\.)?spec\.template\.(spec|metadata)\.?`)
)

// path writes a place as people would, such as containers[main].image or a ConfigMap's key.
func (o *Object) path(at *place, rules Rules) (path string, template bool) {
	switch {
	case !o.isData(at):
	case o.kind == kube.Secret:
		return "key " + rules.Name(at.key), false
	default:
		return rules.Name(at.key), false
	}
	for _, step := range at.steps() {
		switch key := rules.Name(step.key); {
		case step.item || !plainKey.MatchString(key):
			path += "[" + key + "]"
		case path == "":
			path = key
		default:
			path += "." + key
		}
	}
	switch match := podTemplate.FindStringSubmatch(path); {
	case match == nil || path == match[0]:
		template = o.kind == kube.Pod && strings.HasPrefix(path, "spec.")
		path = strings.TrimPrefix(path, "spec.")
	case match[1] == "metadata":
		path, template = "template."+path[len(match[0]):], true
	default:
		path, template = path[len(match[0]):], true
	}
	// Objects of one kind have mostly the same paths.
	return unique.Make(cut(path, maxPath)).Value(), template
}

// isData reports whether the place is a key of a ConfigMap or Secret.
func (o *Object) isData(at *place) bool {
	return (o.kind == kube.ConfigMap || o.kind == kube.Secret) &&
		at.parent != nil && at.parent.parent == nil && (at.parent.key == "data" || at.parent.key == "binaryData")
}

// text returns what may be shown of a value, and whether it is that of an environment variable.
func (o *Object) text(l leaf, path string, rules Rules) (text string, env bool) {
	raw, isString := l.raw.(string)
	item := l.at.parent
	switch {
	case o.isData(l.at) && o.kind == kube.Secret, o.mayNameTenant(l.at):
		return redact.Placeholder, false
	case o.isData(l.at) && item.key == "binaryData":
		data, _ := base64.StdEncoding.DecodeString(raw) // The API server has checked it.
		return fmt.Sprintf("binary(%d)", len(data)), false
	case isString && l.at.key == "value" && item != nil && item.item && item.parent.key == "env":
		if rules.Env && rules.Values.ShowsEnv(item.name, raw) {
			return rules.Value(path, raw), true
		}
		return redact.Placeholder, true
	case item != nil && (item.key == "labels" || item.key == "annotations") && isDigest(l.at.key, raw):
		return redact.Placeholder, false
	}

	if items, ok := stringsOf(l.scrubbed); ok && len(items) > 0 {
		items, _ = rules.Values.Command(slices.Concat(l.command, items))
		text = encode(items[len(l.command):])
	} else if text, isString = l.scrubbed.(string); !isString {
		text = encode(l.scrubbed)
	}
	// In {name: password, value: x}, the name tells what the value is.
	if item != nil && item.name != "" && l.at.key == "value" && rules.matchesWithName(item.name, text) {
		return redact.Placeholder, false
	}
	return rules.Value(path, text), false
}

// sumOfAltered sums up the lines of raw that are not in redacted.
func sumOfAltered(raw, redacted string) (sum uint64) {
	shown := map[string]bool{}
	for line := range strings.Lines(redacted) {
		shown[strings.TrimSpace(line)] = true
	}
	for line := range strings.Lines(raw) {
		if line = strings.TrimSpace(line); !shown[line] {
			sum += maphash.String(seed, line)
		}
	}
	return sum
}
