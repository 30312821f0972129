package metrics

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/source/metrics/overview"
)

// Limits come from the pods, since kube-prometheus-stack drops cAdvisor's series for them.
var podLimits = kubewatch.Kind[*corev1.Pod]{Resource: kube.Pod.Resource, Noun: kube.Pod.Name, View: "metrics", Trim: trimPod}

var ownerKinds = kube.Kinds{kube.Deployment, kube.ReplicaSet, kube.StatefulSet, kube.DaemonSet, kube.CronJob, kube.Job}

func trimPod(pod *corev1.Pod) *corev1.Pod {
	kept := &corev1.Pod{ObjectMeta: kubewatch.TrimMeta(&pod.ObjectMeta), Status: corev1.PodStatus{Phase: pod.Status.Phase}}
	for i, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		// An init container with a restart policy is a sidecar.
		if i < len(pod.Spec.Containers) || c.RestartPolicy != nil {
			kept.Spec.Containers = append(kept.Spec.Containers, corev1.Container{Name: c.Name, Resources: corev1.ResourceRequirements{Limits: c.Resources.Limits}})
		}
	}
	for _, c := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		kept.Status.ContainerStatuses = append(kept.Status.ContainerStatuses, corev1.ContainerStatus{Name: c.Name, State: corev1.ContainerState{Running: c.State.Running}})
	}
	for _, volume := range pod.Spec.Volumes {
		claim := volume.PersistentVolumeClaim
		if volume.Ephemeral != nil {
			claim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: pod.Name + "-" + volume.Name}
		}
		if claim != nil {
			kept.Spec.Volumes = append(kept.Spec.Volumes, corev1.Volume{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}})
		}
	}
	return kept
}

// watches are those from which a namespace's inventory is made.
type watches struct {
	pods   kubewatch.Set[*corev1.Pod]
	owners map[kube.Kind]kubewatch.Set[kubewatch.Meta]
}

func watch(ctx context.Context, cluster *kubewatch.Cluster, namespace string) watches {
	w := watches{pods: kubewatch.Open(ctx, cluster, podLimits, namespace), owners: map[kube.Kind]kubewatch.Set[kubewatch.Meta]{}}
	for _, kind := range ownerKinds {
		w.owners[kind] = kubewatch.Open(ctx, cluster, kubewatch.Metadata(kind.Resource, kind.Name), namespace)
	}
	return w
}

// owner is a workload, or what stands between one and its pods.
type owner struct {
	metav1.Object

	kind string
}

// inventory says which workload each pod belongs to.
type inventory struct {
	workloads []*overview.Workload
	// byPod has nil for a pod that exists and is not chosen.
	byPod map[string]*overview.Workload
	// byPrefix finds the workload of a pod that is gone, by the name of the controller that made it.
	byPrefix map[string]*overview.Workload
}

// chooser says whether a workload is summarized. object is nil for a kind whose labels are not known.
type chooser func(uid types.UID, object metav1.Object) bool

func bySelector(selector labels.Selector) chooser {
	return func(_ types.UID, object metav1.Object) bool {
		return selector.Empty() || object != nil && selector.Matches(labels.Set(object.GetLabels()))
	}
}

func (w watches) inventory(ctx context.Context, chosen chooser) (inventory, error) {
	pods, err := w.pods.Select(ctx, nil)
	if err != nil {
		return inventory{}, err
	}
	owners := map[types.UID]owner{}
	for _, kind := range ownerKinds {
		// Without a kind, its workloads go by the names in the owner references, and no selector chooses them.
		objects, _ := w.owners[kind].Select(ctx, nil)
		for _, object := range objects {
			owners[object.UID] = owner{object, kind.Name}
		}
	}
	return newInventory(pods, owners, chosen), nil
}

func newInventory(pods []*corev1.Pod, owners map[types.UID]owner, chosen chooser) inventory {
	inv := inventory{byPod: map[string]*overview.Workload{}, byPrefix: map[string]*overview.Workload{}}
	byUID := map[types.UID]*overview.Workload{}
	workloadOf := func(o owner) *overview.Workload {
		top, object := topOwner(o, owners)
		w, seen := byUID[top.UID]
		if !seen && chosen(top.UID, object) {
			w = &overview.Workload{Kind: top.Kind, Name: top.Name}
			inv.workloads = append(inv.workloads, w)
		}
		byUID[top.UID] = w
		return w
	}
	for _, o := range owners {
		if w := workloadOf(o); o.kind == kube.ReplicaSet.Name || o.kind == kube.DaemonSet.Name || o.kind == kube.Job.Name {
			inv.byPrefix[o.GetName()] = w
		}
	}
	for _, pod := range pods {
		w := workloadOf(owner{pod, kube.Pod.Name})
		if inv.byPod[pod.Name] = w; w != nil {
			w.Pods = append(w.Pods, describePod(pod))
		}
	}
	slices.SortFunc(inv.workloads, func(a, b *overview.Workload) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	return inv
}

// topOwner follows the controllers upward. object is nil if the topmost is not among the owners.
func topOwner(o owner, owners map[types.UID]owner) (top kube.Owner, object metav1.Object) {
	const maxDepth = 4 // Owner references can form a cycle.
	for range maxDepth {
		next := kube.OwnerOf(o)
		// A static pod's owner is its Node.
		if next.UID == "" || next.Kind == "Node" {
			break
		}
		var known bool
		if o, known = owners[next.UID]; !known {
			return next, nil
		}
	}
	top.Kind, top.Name, top.UID = o.kind, o.GetName(), o.GetUID()
	return top, o.Object
}

func describePod(pod *corev1.Pod) overview.Pod {
	described := overview.Pod{Name: pod.Name, Running: pod.Status.Phase == corev1.PodRunning}
	for _, c := range pod.Spec.Containers {
		limits := c.Resources.Limits
		container := overview.Container{Name: c.Name, CPULimit: float64(limits.Cpu().MilliValue()) / 1000, MemoryLimit: limits.Memory().AsApproximateFloat64()}
		if i := slices.IndexFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Name == c.Name }); i >= 0 {
			running := pod.Status.ContainerStatuses[i].State.Running
			// Prometheus goes on giving the last values of a container that has ended, for five minutes.
			if running == nil {
				continue
			}
			container.Started = running.StartedAt.Time
		}
		described.Containers = append(described.Containers, container)
	}
	for _, volume := range pod.Spec.Volumes {
		described.Volumes = append(described.Volumes, volume.PersistentVolumeClaim.ClaimName)
	}
	return described
}

func (inv inventory) workloadOf(pod string) *overview.Workload {
	if w, exists := inv.byPod[pod]; exists {
		return w
	}
	const randomLength = 5
	if dash := strings.LastIndexByte(pod, '-'); dash > 0 && len(pod)-dash-1 == randomLength {
		return inv.byPrefix[pod[:dash]]
	}
	return nil
}
