package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/redact/secrets"
)

// Spec is the spec of a workload or a pod, without its defaults. Every string value in it is a redact.Raw.
type Spec struct {
	uses   secrets.Uses
	fields []field
	// limitRanger is what a LimitRange noted on a pod.
	limitRanger *message
}

// field is the unit in which specs are shown and compared.
type field struct {
	part part
	// container is "container NAME" or "init container NAME", and empty for the other parts.
	container, name string
	value           any
}

type part uint8

const (
	ofWorkload part = iota
	ofMetadata
	ofPod
	ofVolume
	ofContainer
	ofEnv
)

// NewSpec reads a workload or a pod, and returns about how many bytes the result takes.
func NewSpec(object *unstructured.Unstructured) (spec *Spec, size int, err error) {
	spec = &Spec{}
	// A CronJob holds a Job, which holds a pod.
	holder := object.Object
	for _, inner := range []string{"jobTemplate", "template"} {
		if outer := maps.Clone(mapAt(holder, "spec")); outer[inner] != nil {
			holder = mapAt(outer, inner)
			delete(outer, inner)
			spec.add(ofWorkload, "", withoutDefaults("workload", outer))
		}
	}
	const limitRangerAnnotation = "kubernetes.io/limit-ranger"
	metadata := mapAt(holder, "metadata")
	spec.limitRanger = newMessage("", textAt(mapAt(metadata, "annotations"), limitRangerAnnotation))
	spec.add(ofMetadata, "", withoutDefaults("pod", map[string]any{"labels": metadata["labels"], "annotations": metadata["annotations"]}))

	pod := maps.Clone(mapAt(holder, "spec"))
	var typed corev1.PodSpec
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(pod, &typed); err != nil {
		return nil, 0, err
	}
	spec.uses = secrets.UsesOf(&typed)
	initContainers, containers := mapsAt(pod, "initContainers"), mapsAt(pod, "containers")
	for _, key := range []string{"initContainers", "containers", "ephemeralContainers"} {
		delete(pod, key)
	}
	pod, _ = withoutDefaults("pod", pod).(map[string]any)
	volumes := mapsAt(pod, "volumes")
	delete(pod, "volumes")
	spec.add(ofPod, "", pod)
	spec.addNamed(ofVolume, "", volumes)
	spec.addContainers("init container ", initContainers)
	spec.addContainers("container ", containers)
	// Maps take several times the room of their text.
	size = 8 * len(fmt.Sprint(spec.fields))
	for i := range spec.fields {
		spec.fields[i].value = asRaw(spec.fields[i].value)
	}
	return spec, size, nil
}

// asRaw wraps every string in a decoded JSON value, which it changes.
func asRaw(value any) any {
	switch value := value.(type) {
	case string:
		return redact.NewRaw(value)
	case map[string]any:
		for key := range value {
			value[key] = asRaw(value[key])
		}
	case []any:
		for i := range value {
			value[i] = asRaw(value[i])
		}
	}
	return value
}

func (s *Spec) add(p part, container string, value any) {
	fields, _ := value.(map[string]any)
	for _, name := range sortedKeys(fields) {
		s.fields = append(s.fields, field{p, container, name, fields[name]})
	}
}

func (s *Spec) addNamed(p part, container string, items []map[string]any) {
	for _, fields := range items {
		name := textAt(fields, "name")
		delete(fields, "name")
		s.fields = append(s.fields, field{p, container, name, fields})
	}
}

func (s *Spec) addContainers(noun string, containers []map[string]any) {
	for _, item := range containers {
		c, _ := withoutDefaults("container", item).(map[string]any)
		if c == nil {
			continue
		}
		title, env := noun+textAt(c, "name"), mapsAt(c, "env")
		if textAt(c, "imagePullPolicy") == defaultPullPolicy(textAt(c, "image")) {
			delete(c, "imagePullPolicy")
		}
		// They are redacted as one command line, since a flag may be in one and its value in the other.
		if c["args"] != nil && c["command"] != nil {
			c["command"] = slices.Concat(itemsAt(c, "command"), itemsAt(c, "args"))
			delete(c, "args")
		}
		maps.Copy(c, mapAt(c, "resources"))
		for _, key := range []string{"name", "env", "resources"} {
			delete(c, key)
		}
		s.add(ofContainer, title, c)
		s.addNamed(ofEnv, title, env)
	}
}

// sortedKeys puts first what says which thing it is.
func sortedKeys(fields map[string]any) []string {
	rank := func(key string) int { return slices.Index([]string{"args", "command", "image", "key", "name"}, key) }
	return slices.SortedFunc(maps.Keys(fields), func(a, b string) int { return cmp.Or(rank(b)-rank(a), strings.Compare(a, b)) })
}

// find returns the field at the place of another. Of two variables with one name, the last counts.
func (s *Spec) find(like field) (field, bool) {
	for _, f := range slices.Backward(s.fields) {
		if f.part == like.part && f.container == like.container && f.name == like.name {
			return f, true
		}
	}
	return field{}, false
}

// difference is a field that a pod and its template do not share. One of the two may be nil.
type difference struct{ pod, template *field }

// differences returns where a pod differs from the template of its workload, which is of this kind.
func differences(kind string, template, pod *Spec) (found []difference) {
	for _, f := range pod.fields {
		f, _ = pod.find(f)
		if other, shared := template.find(f); f.part == ofMetadata || isSetByKubernetes(kind, f, template) {
			continue
		} else if !shared {
			found = append(found, difference{pod: &f})
		} else if !reflect.DeepEqual(f.value, other.value) {
			found = append(found, difference{&f, &other})
		}
	}
	for _, f := range template.fields {
		if _, shared := pod.find(f); !shared && f.part >= ofPod {
			found = append(found, difference{template: &f})
		}
	}
	return found
}

// isSetByKubernetes reports whether a field of a pod is as Kubernetes itself makes it from the template.
func isSetByKubernetes(kind string, f field, template *Spec) bool {
	switch f.part {
	case ofPod:
		return f.name == "nodeName" || f.name == "hostname" || f.name == "subdomain" ||
			kind == kindDaemonSet && (f.name == "affinity" || f.name == "tolerations")
	case ofVolume:
		_, inTemplate := template.find(f)
		return kind == kindStatefulSet && !inTemplate && f.value.(map[string]any)["persistentVolumeClaim"] != nil
	case ofContainer:
		if f.name != "requests" {
			return false
		}
		// A request that is not given is its limit.
		expected := map[string]any{}
		for _, name := range []string{"limits", "requests"} {
			given, _ := template.find(field{part: ofContainer, container: f.container, name: name})
			amounts, _ := given.value.(map[string]any)
			maps.Copy(expected, amounts)
		}
		return reflect.DeepEqual(f.value, expected)
	default:
		return false
	}
}
