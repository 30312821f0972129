package measure

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/hack/bench/load"
	"github.com/mcpres/mcpres/hack/bench/report"
	"github.com/mcpres/mcpres/hack/bench/rig"
	"github.com/mcpres/mcpres/internal/resource/expose"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
)

const (
	podsEach = 5
	// failing is how many workloads are broken throughout, so that the problems are never empty.
	failing = 10
	// podChanges is how many make a turn. Their CPU time must be many ticks.
	podChanges     = 200
	unchangedReads = 1000
)

// busyNamespace is a namespace of many Deployments, each with a Service, and an operator that serves what
// `mcpres expose namespace` writes for it.
type busyNamespace struct {
	name string
	// crashing is how many of the workloads have a pod that crashes.
	workloads, crashing int
	cluster             *rig.Cluster
	operator            *rig.Operator
	proxy               *localcluster.Proxy
}

// problems compares a namespace of many workloads with one of a tenth as many.
func (b *Bench) problems(ctx context.Context) error {
	var namespaces []*busyNamespace
	for _, workloads := range []int{b.Resources / 10, max(b.Resources/100, failing+1)} {
		n, err := b.startBusyNamespace(ctx, workloads)
		if err != nil {
			return err
		}
		namespaces = append(namespaces, n)
	}
	large := namespaces[0]
	requests, err := large.requestsOfUnchangedReads(ctx)
	if err != nil {
		return err
	}
	turn := func(n *busyNamespace) (float64, error) { return n.costOfAChange(ctx) }
	costs, err := interleave(b.Rounds, namespaces, turn)
	if err != nil {
		return err
	}
	usage, err := large.operator.Usage()
	many := report.Sprintf("%s workloads with %s pods", float64(large.workloads), float64(podsEach*large.workloads))
	b.Report.Add(
		report.Row{Measure: many + report.Sprintf(": API requests for %s reads of unchanged problems", unchangedReads), Figure: requests, Goal: report.Exactly(0)},
		ratio(many+" against a tenth: CPU time from one pod's change to the new problems", "%s ms and %s ms", median(costs[0]), median(costs[1]), report.AtMost(1.5)),
		report.Row{Measure: many + ": peak resident memory", Figure: usage.Peak / mib, Unit: " MiB", Goal: report.Under(256)},
	)
	return errors.Join(err, b.saveProfile(ctx, large.operator, "heap?gc=1", "problems-heap"),
		b.profileCPU(ctx, large.operator, "problems", func() (float64, error) { return turn(large) }))
}

func (b *Bench) startBusyNamespace(ctx context.Context, workloads int) (n *busyNamespace, err error) {
	n = &busyNamespace{name: shop, workloads: workloads, crashing: failing}
	if n.cluster, err = b.Rig.StartCluster(ctx, shop); err != nil {
		return nil, err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(connections)
	for i := range workloads {
		group.Go(func() error { return n.runWorkload(groupCtx, i) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	exposed := expose.Namespace(shop, nil, nil).Wanted
	for _, resource := range exposed {
		if err := n.cluster.Create(ctx, resource); err != nil {
			return nil, err
		}
	}
	if n.operator, n.proxy, err = n.cluster.StartCountedOperator(ctx); err != nil {
		return nil, err
	}
	return n, awaitServing(ctx, n.operator, len(exposed))
}

func workloadName(i int) string { return fmt.Sprintf("app-%05d", i) }

func podName(workload, pod int) string {
	return fmt.Sprintf("%s-7d4b9c6f58-%05d", workloadName(workload), pod)
}

// runWorkload makes what the controllers and a kubelet would of one Deployment. The first few crash.
func (n *busyNamespace) runWorkload(ctx context.Context, i int) error {
	name := workloadName(i)
	labels := map[string]string{"app.kubernetes.io/name": name, "app.kubernetes.io/part-of": n.name}
	meta := func(name string, owner client.Object, kind string) metav1.ObjectMeta {
		m := metav1.ObjectMeta{Namespace: n.name, Name: name, Labels: labels}
		if owner != nil {
			m.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))}
		}
		return *m.DeepCopy()
	}
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: usualPod(name)}
	selector, replicas := &metav1.LabelSelector{MatchLabels: labels}, new(int32(podsEach))

	deployment := &appsv1.Deployment{ObjectMeta: meta(name, nil, ""), Spec: appsv1.DeploymentSpec{Replicas: replicas, Selector: selector, Template: template}}
	service := &corev1.Service{ObjectMeta: meta(name, nil, ""), Spec: corev1.ServiceSpec{
		ClusterIP: corev1.ClusterIPNone, Selector: labels, Ports: []corev1.ServicePort{{Port: 8080}},
	}}
	if err := n.cluster.Create(ctx, deployment, service, document{namespace: n.name, name: name, size: kib}.configMap()); err != nil {
		return err
	}
	set := &appsv1.ReplicaSet{
		ObjectMeta: meta(name+"-7d4b9c6f58", deployment, "Deployment"),
		Spec:       appsv1.ReplicaSetSpec{Replicas: replicas, Selector: selector, Template: template},
	}
	if err := n.cluster.Create(ctx, set); err != nil {
		return err
	}
	ready := int32(0)
	for p := range podsEach {
		pod, crashing := &corev1.Pod{ObjectMeta: meta(podName(i, p), set, "ReplicaSet"), Spec: usualPod(name)}, i < n.crashing && p == 0
		if err := errors.Join(n.cluster.Create(ctx, pod), n.setState(ctx, pod.Name, crashing)); err != nil {
			return err
		}
		if !crashing {
			ready++
		}
	}
	deployment.Status = appsv1.DeploymentStatus{
		ObservedGeneration: deployment.Generation, Replicas: podsEach, UpdatedReplicas: podsEach, ReadyReplicas: ready, AvailableReplicas: ready,
	}
	return n.cluster.Client.Status().Update(ctx, deployment)
}

// usualPod is about as large as a pod of a real service.
func usualPod(name string) corev1.PodSpec {
	amounts := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("250m"), corev1.ResourceMemory: resource.MustParse("256Mi")}
	probe := &corev1.Probe{ProbeHandler: corev1.ProbeHandler{GRPC: &corev1.GRPCAction{Port: 8080}}}
	container := corev1.Container{
		Name: "app", Image: "registry.example.com/shop/" + name + ":v1.42.0", Ports: []corev1.ContainerPort{{Name: "grpc", ContainerPort: 8080}},
		Resources: corev1.ResourceRequirements{Requests: amounts, Limits: amounts}, ReadinessProbe: probe, LivenessProbe: probe,
		VolumeMounts: []corev1.VolumeMount{{Name: "settings", MountPath: "/etc/settings"}},
	}
	for i := range 10 {
		container.Env = append(container.Env, corev1.EnvVar{Name: fmt.Sprintf("UPSTREAM_%d_URL", i), Value: fmt.Sprintf("http://upstream-%d.shop.svc:8080", i)})
	}
	return corev1.PodSpec{NodeName: "node", Containers: []corev1.Container{container}, Volumes: []corev1.Volume{{
		Name:         "settings",
		VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: name}}},
	}}}
}

func (n *busyNamespace) setState(ctx context.Context, pod string, crashing bool) error {
	const since = `"2026-01-02T03:04:05Z"`
	ready, state := "True", `"ready": true, "state": {"running": {"startedAt": `+since+`}}`
	if crashing {
		ready, state = "False", `"restartCount": 4, "state": {"waiting": {"reason": "CrashLoopBackOff"}},
			"lastState": {"terminated": {"exitCode": 1, "reason": "Error", "startedAt": `+since+`, "finishedAt": `+since+`}}`
	}
	patch := fmt.Appendf(nil, `{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": %q, "lastTransitionTime": %s}],
		"containerStatuses": [{"name": "app", %s}]}}`, ready, since, state)
	return n.cluster.Client.Status().Patch(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: n.name, Name: pod}}, client.RawPatch(types.MergePatchType, patch))
}

// awaitProblem reads the problems until they name a workload, or until they do not.
func (n *busyNamespace) awaitProblem(ctx context.Context, reader *load.Client, workload int, named bool) error {
	return rig.Await(ctx, 5*time.Millisecond, func() error {
		result, _, err := reader.Call("resources/read", load.Params{URI: "problems://" + n.name})
		if err == nil && strings.Contains(result.Text(), workloadName(workload)) != named {
			err = fmt.Errorf("the problems are not up to date on %s:\n%.2000s", workloadName(workload), result.Text())
		}
		return err
	})
}

// requestsOfUnchangedReads counts the operator's requests for objects in the namespace, but for watches.
func (n *busyNamespace) requestsOfUnchangedReads(ctx context.Context) (float64, error) {
	reader, err := n.operator.Endpoint(load.Modern).Connect(ctx)
	if err != nil {
		return 0, err
	}
	defer reader.Close()
	if err := n.awaitProblem(ctx, reader, 0, true); err != nil {
		return 0, err
	}
	fetches := func(r localcluster.Request) bool {
		return r.Method == http.MethodGet && !r.Watch && strings.Contains(r.Path, "/namespaces/"+shop+"/")
	}
	before := n.proxy.Count(fetches)
	for range unchangedReads {
		if err := n.awaitProblem(ctx, reader, 0, true); err != nil {
			return 0, err
		}
	}
	return float64(n.proxy.Count(fetches) - before), nil
}

// costOfAChange has one pod crash and recover in turn, and reads the problems until they show each change. It
// returns the operator's milliseconds of CPU time for one.
func (n *busyNamespace) costOfAChange(ctx context.Context) (float64, error) {
	reader, err := n.operator.Endpoint(load.Modern).Connect(ctx)
	if err != nil {
		return 0, err
	}
	defer reader.Close()
	before, err := n.operator.Usage()
	for change := 0; change < podChanges && err == nil; change++ {
		crashing := change%2 == 0
		err = errors.Join(n.setState(ctx, podName(failing, 0), crashing), n.awaitProblem(ctx, reader, failing, crashing))
	}
	after, usageErr := n.operator.Usage()
	return milliseconds(after.CPU-before.CPU) / podChanges, errors.Join(err, usageErr)
}
