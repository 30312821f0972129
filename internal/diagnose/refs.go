package diagnose

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
)

// need says what happens if a reference is broken.
type need uint8

const (
	// required stops the object from working.
	required need = iota
	// secondary may do no harm, so it is mentioned only beside a failure.
	secondary
	// optional is declared to do no harm.
	optional
)

// ref is a reference from one object to another, or to a key in it.
type ref struct {
	Key

	key  string
	by   string // the field that refers, such as "volume data"
	need need
}

type refList []ref

func (refs *refList) add(kind, name, key, by string, isOptional *bool) {
	r := ref{Key: Key{kind, name}, key: key, by: by}
	if ptr.Deref(isOptional, false) {
		r.need = optional
	}
	if name != "" {
		*refs = xslices.AppendNew(*refs, r)
	}
}

func (refs *refList) addItems(kind, name string, items []corev1.KeyToPath, by string, isOptional *bool) {
	if len(items) == 0 {
		refs.add(kind, name, "", by, isOptional)
	}
	for _, item := range items {
		refs.add(kind, name, item.Key, by, isOptional)
	}
}

// podRefs returns all that a pod refers to. pod is its name, or "" for a template.
func podRefs(pod string, spec *corev1.PodSpec) []ref {
	refs := refList(pvcRefs(pod, spec))
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		refs.addEnv(&c)
		refs.addSubPaths(&c, spec.Volumes)
	}
	for i := range spec.Volumes {
		refs.addVolume(&spec.Volumes[i])
	}
	for _, secret := range spec.ImagePullSecrets {
		refs = append(refs, ref{Key: Key{kindSecret, secret.Name}, by: "imagePullSecrets", need: secondary})
	}
	if spec.ServiceAccountName != "default" {
		refs.add(kindServiceAccount, spec.ServiceAccountName, "", "serviceAccountName", nil)
	}
	refs.add(kindPriorityClass, spec.PriorityClassName, "", "priorityClassName", nil)
	return slices.Clip(refs)
}

// ConfigMapKeys returns the keys that a pod uses of each ConfigMap. "" stands for all.
func ConfigMapKeys(spec *corev1.PodSpec) map[string][]string {
	keys := map[string][]string{}
	for _, r := range podRefs("", spec) {
		if r.Kind == kindConfigMap {
			keys[r.Name] = append(keys[r.Name], r.key)
		}
	}
	return keys
}

// UsedBy returns the sorted names of the objects of a kind that a pod refers to.
func UsedBy(pod *corev1.PodSpec, kind kube.Kind) []string {
	names := sets.New[string]()
	for _, r := range podRefs("", pod) {
		if r.Kind == kind.Name && r.Name != "" {
			names.Insert(r.Name)
		}
	}
	return sets.List(names)
}

func pvcRefs(pod string, spec *corev1.PodSpec) []ref {
	var refs refList
	for _, volume := range spec.Volumes {
		if claim := volume.PersistentVolumeClaim; claim != nil {
			refs.add(kindPVC, claim.ClaimName, "", "volume "+volume.Name, nil)
		} else if volume.Ephemeral != nil && pod != "" {
			refs.add(kindPVC, pod+"-"+volume.Name, "", "volume "+volume.Name, nil)
		}
	}
	return refs
}

func (refs *refList) addEnv(c *corev1.Container) {
	for _, env := range c.Env {
		from := ptr.Deref(env.ValueFrom, corev1.EnvVarSource{})
		if r := from.SecretKeyRef; r != nil {
			refs.add(kindSecret, r.Name, r.Key, "env "+env.Name, r.Optional)
		} else if r := from.ConfigMapKeyRef; r != nil {
			refs.add(kindConfigMap, r.Name, r.Key, "env "+env.Name, r.Optional)
		}
	}
	for _, from := range c.EnvFrom {
		if r := from.SecretRef; r != nil {
			refs.add(kindSecret, r.Name, "", "envFrom", r.Optional)
		} else if r := from.ConfigMapRef; r != nil {
			refs.add(kindConfigMap, r.Name, "", "envFrom", r.Optional)
		}
	}
}

// addSubPaths adds the keys that subPath mounts name. For one that is missing, the kubelet mounts an
// empty directory and reports nothing.
func (refs *refList) addSubPaths(c *corev1.Container, volumes []corev1.Volume) {
	for _, mount := range c.VolumeMounts {
		i := slices.IndexFunc(volumes, func(volume corev1.Volume) bool { return volume.Name == mount.Name })
		if i < 0 || mount.SubPath == "" {
			continue
		}
		r := ref{key: mount.SubPath, by: "subPath of volume " + mount.Name, need: secondary}
		if from := volumes[i].ConfigMap; from != nil && len(from.Items) == 0 && !ptr.Deref(from.Optional, false) {
			r.Key = Key{kindConfigMap, from.Name}
		} else if from := volumes[i].Secret; from != nil && len(from.Items) == 0 && !ptr.Deref(from.Optional, false) {
			r.Key = Key{kindSecret, from.SecretName}
		} else {
			continue
		}
		*refs = append(*refs, r)
	}
}

func (refs *refList) addVolume(volume *corev1.Volume) {
	by := "volume " + volume.Name
	switch {
	case volume.ConfigMap != nil:
		refs.addItems(kindConfigMap, volume.ConfigMap.Name, volume.ConfigMap.Items, by, volume.ConfigMap.Optional)
	case volume.Secret != nil:
		refs.addItems(kindSecret, volume.Secret.SecretName, volume.Secret.Items, by, volume.Secret.Optional)
	case volume.Projected != nil && !strings.HasPrefix(volume.Name, tokenVolumePrefix):
		for _, from := range volume.Projected.Sources {
			if r := from.ConfigMap; r != nil {
				refs.addItems(kindConfigMap, r.Name, r.Items, by, r.Optional)
			} else if r := from.Secret; r != nil {
				refs.addItems(kindSecret, r.Name, r.Items, by, r.Optional)
			}
		}
	}
}

// brokenRefs returns a line for each reference to a missing object or key, of those needed at least this much.
func (q *query) brokenRefs(refs []ref, least need) (lines []Line) {
	reported := map[Key]bool{}
	for _, r := range refs {
		if r.need > least || !q.knows(r.Kind) || reported[r.Key] {
			continue
		}
		by := r.by
		if r.need == optional {
			by += ", optional"
		}
		switch target := q.get(r.Key); {
		case target == nil:
			reported[r.Key] = true
			lines = append(lines, linef("%s does not exist (%s)%s", r.Key, by, q.alternatives(r.Key)))
		case r.key == "" || slices.Contains(target.data.keys, r.key):
		case q.inScope(target):
			lines = append(lines, linef("%s has no key %s (%s), only %s", r.Key, r.key, by, listOr(target.data.keys, 8, "none")))
		case !q.forView:
			lines = append(lines, linef("%s has no key %s (%s)", r.Key, r.key, by))
		}
	}
	return lines
}

// similarObjects returns what exists in place of something missing: any class, or an object with a similar name.
func (q *query) similarObjects(missing Key) []*Object {
	return xslices.Filter(q.all(missing.Kind, identity), func(o *Object) bool { return o.Namespace == "" || similar(o.Name, missing.Name) && q.inScope(o) })
}

func (q *query) alternatives(missing Key) string {
	if found := q.similarObjects(missing); found != nil {
		return "; there is " + report.List(xslices.Map(found, (*Object).GetName), 5)
	}
	return ""
}

// similar reports whether two names differ only in one short stretch, as with a typo or a suffix.
func similar(a, b string) bool {
	if strings.HasPrefix(a, b+"-") || strings.HasPrefix(b, a+"-") {
		return true
	}
	shorter := min(len(a), len(b))
	same := 0
	for same < shorter && a[same] == b[same] {
		same++
	}
	for end := 1; same < shorter && a[len(a)-end] == b[len(b)-end]; end++ {
		same++
	}
	return same >= 3 && 2*same >= max(len(a), len(b))
}
