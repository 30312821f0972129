package membership

import (
	"context"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/source"
)

// Reference is the workloads that a WorkloadReference allows, which may be of several kinds.
type Reference struct {
	kind source.Field
	// kinds are in the order of kube.WorkloadsWith, in which owners come before what they own.
	kinds []listedKind
}

type listedKind struct {
	*Workloads
	// params name the kind, if it is a parameter.
	params source.Params
}

// Workload is one workload of a Reference.
type Workload struct {
	Object kubewatch.Meta
	// Params are set by List.
	Params source.Params

	of *Workloads
}

// Refer opens the workloads that the reference at path, such as "podLogs.workload", allows.
func Refer(ctx context.Context, cluster *kubewatch.Cluster, spec source.Spec, path string, ref *v1alpha1.WorkloadReference) (*Reference, error) {
	field, err := spec.Field(path+".kind", ref.Kind)
	if err != nil {
		return nil, err
	}
	custom, err := kube.CustomKinds(path, ref.Kinds)
	if err != nil {
		return nil, err
	}
	r, kinds := &Reference{kind: field}, kube.WorkloadsWith(custom)
	spellings := allowedKinds(spec, field, kinds)
	for _, kind := range kinds {
		i := slices.IndexFunc(spellings, func(text string) bool { return strings.EqualFold(text, kind.Name) })
		if i < 0 {
			continue
		}
		workloads, err := Open(ctx, cluster, spec, path, kind, ref.Name, ref.Selector)
		if err != nil {
			return nil, err
		}
		params, _ := field.Match(spellings[i], nil)
		r.kinds = append(r.kinds, listedKind{workloads, params})
	}
	if len(r.kinds) == 0 {
		return nil, failure.Errorf(v1alpha1.ReasonInvalidParameter, "spec.source.%s.kind: %q is not a workload kind", path, spellings[0])
	}
	return r, nil
}

// allowedKinds returns what the field may stand for, as it is spelt in a URI.
func allowedKinds(spec source.Spec, field source.Field, all kube.Kinds) []string {
	if len(field.Variables()) == 0 {
		return []string{field.Fixed()}
	}
	if enum := spec.Enum(field.Variables()[0]); len(enum) > 0 {
		return enum
	}
	return all.Lower()
}

// OnChange calls changed after anything but a member has changed that Get and List depend on.
func (r *Reference) OnChange(ctx context.Context, changed func()) {
	for _, kind := range r.kinds {
		kind.OnChange(ctx, changed)
	}
}

// Get returns the workload that params name, listed or not.
func (r *Reference) Get(ctx context.Context, params source.Params) (*Workload, error) {
	var names []string
	for _, k := range r.kinds {
		if strings.EqualFold(k.kind.Name, r.kind.Expand(params)) {
			object, err := k.Get(ctx, params)
			return &Workload{Object: object, of: k.Workloads}, err
		}
		names = append(names, k.kind.Lower())
	}
	return nil, failure.Errorf(v1alpha1.ReasonInvalidParameter, "%.80q is not a workload kind; use one of %s", r.kind.Expand(params), strings.Join(names, ", "))
}

// Kind returns the workload's kind, as in a manifest.
func (w *Workload) Kind() string { return w.of.kind.Name }

// Members returns the test for the workload's pods.
func (w *Workload) Members(ctx context.Context) (func(pod metav1.Object) bool, error) {
	return w.of.Members(ctx, w.Object)
}

// List returns the workloads that no other in the list owns, and those of pods that belong to each.
// To stay cheap for thousands, it does not match a controlled pod against the selector, as Members does.
func List[P metav1.Object](ctx context.Context, r *Reference, pods []P) (list []*Workload, podsOf map[*Workload][]P, _ error) {
	// byUID leads to a workload from its own UID, and from those of its ReplicaSets or Jobs.
	byUID := map[types.UID]*Workload{}
	for _, k := range r.kinds {
		instances, err := k.List(ctx)
		// An operator that is removed, or not granted, must not take the other workloads' logs with it.
		if err != nil && (len(r.kinds) == 1 || !failure.IsMissing(err) && !k.kind.IsWellKnown()) {
			return nil, nil, err
		}
		for _, instance := range instances {
			if !k.kind.IsCustom() && ownerOf(instance.Object, k.kind, byUID) != nil {
				continue
			}
			maps.Copy(instance.Params, k.params)
			w := &Workload{Object: instance.Object, Params: instance.Params, of: k.Workloads}
			list, byUID[w.Object.UID] = append(list, w), w
		}
		if err := k.addChildren(ctx, byUID); err != nil {
			return nil, nil, err
		}
	}

	podsOf = map[*Workload][]P{}
	var uncontrolled []P
	for _, pod := range pods {
		if w := byUID[pod.GetUID()]; w != nil {
			podsOf[w] = append(podsOf[w], pod)
		} else if w := ownerOf(pod, kube.Pod, byUID); w != nil {
			podsOf[w] = append(podsOf[w], pod)
		}
		if kube.OwnerOf(pod) == (kube.Owner{}) {
			uncontrolled = append(uncontrolled, pod)
		}
	}
	// Of most custom resources, only their pods show that they are workloads.
	list = slices.DeleteFunc(list, func(w *Workload) bool { return len(podsOf[w]) == 0 && w.of.kind.IsCustom() && !w.of.kind.IsWellKnown() })
	return list, podsOf, addUncontrolled(ctx, list, uncontrolled, podsOf)
}

// ownerOf returns the listed workload that owns an object of a kind, or nil.
func ownerOf(object metav1.Object, kind kube.Kind, byUID map[types.UID]*Workload) *Workload {
	owner := kube.OwnerOf(object)
	w := byUID[owner.UID]
	if _, builtIn := owner.BuiltIn(kind.Name); w == nil || !builtIn && !w.of.kind.IsCustom() {
		return nil
	}
	return w
}

func (w *Workloads) addChildren(ctx context.Context, byUID map[types.UID]*Workload) error {
	for _, between := range w.between {
		children, err := between.Select(ctx, nil)
		if err != nil {
			return err
		}
		for _, child := range children {
			if owner := ownerOf(child, between.kind, byUID); owner != nil {
				byUID[child.UID] = owner
			}
		}
	}
	return nil
}

// addUncontrolled gives pods that have no controller to the workloads that select them. Only for
// these must selectors be fetched.
func addUncontrolled[P metav1.Object](ctx context.Context, list []*Workload, pods []P, podsOf map[*Workload][]P) error {
	for _, w := range list {
		if len(pods) == 0 || !slices.Contains(Selecting, w.of.kind) {
			continue
		}
		selector, err := w.of.selector(ctx, w.Object)
		if failure.IsMissing(err) {
			continue
		} else if err != nil {
			return err
		}
		for _, pod := range pods {
			if selector.Matches(labels.Set(pod.GetLabels())) {
				podsOf[w] = append(podsOf[w], pod)
			}
		}
	}
	return nil
}
