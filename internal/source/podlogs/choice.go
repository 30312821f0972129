package podlogs

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/internal/choice"
	"github.com/mcpres/mcpres/internal/source/internal/membership"
)

// maxStreams is how many containers one read merges, and one subscription follows.
const maxStreams = 50

// podChoice is the containers that a source's name, selector, workload and container allow.
type podChoice struct {
	namespace       string
	ref             *v1alpha1.PodLogsSource
	pods            *choice.Choice[kubewatch.Object]
	workloads       *membership.Reference // nil without ref.Workload
	name, container source.Field
}

func choosePods(ctx context.Context, cluster *kubewatch.Cluster, spec source.Spec) (c *podChoice, err error) {
	ref := spec.Source.PodLogs
	c = &podChoice{namespace: spec.Namespace, ref: ref}
	if c.name, err = spec.Field("podLogs.name", ref.Name); err != nil {
		return nil, err
	}
	if c.container, err = spec.Field("podLogs.container", ref.Container); err != nil {
		return nil, err
	}
	if c.pods, err = choice.Open(ctx, cluster, podKind, spec, "podLogs", ref.Name, ref.Selector); err != nil {
		return nil, err
	}
	if ref.Workload != nil {
		c.workloads, err = membership.Refer(ctx, cluster, spec, "podLogs.workload", ref.Workload)
	}
	return c, err
}

func (c *podChoice) onChange(ctx context.Context, changed func()) {
	c.pods.OnChange(ctx, changed)
	if c.workloads != nil {
		c.workloads.OnChange(ctx, changed)
	}
}

// selection is the logs that one answer is made of.
type selection struct {
	// streams are the most urgent of total.
	streams []stream
	total   int
	// failing are containers that a default-container annotation leaves out.
	failing []stream
	// pods are all that were named, and workload is theirs if the source has one.
	pods     []*corev1.Pod
	workload *membership.Workload
}

// served returns the logs that a read serves.
func (c *podChoice) served(ctx context.Context, params source.Params) (selection, error) {
	pods, workload, err := c.named(ctx, params)
	chosen := selection{pods: pods, workload: workload}
	if err != nil || len(pods) == 0 {
		return chosen, err
	}
	if c.ref.Container == "" {
		for _, pod := range pods {
			streams, failing := defaultStreams(pod)
			chosen.streams, chosen.failing = append(chosen.streams, streams...), append(chosen.failing, failing...)
		}
	} else if chosen.streams, err = c.containers(pods, params); err != nil {
		return selection{}, err
	}
	for i := range chosen.streams {
		chosen.streams[i].previous = c.ref.Previous
	}
	chosen.total, chosen.streams = len(chosen.streams), mostUrgent(chosen.streams, maxStreams)
	return chosen, nil
}

// containers returns all that the source allows of some pods, including the init containers that have finished.
func (c *podChoice) containers(pods []*corev1.Pod, params source.Params) (streams []stream, _ error) {
	wanted := c.container.Expand(params)
	for _, pod := range pods {
		for _, name := range containerNames(pod) {
			if c.ref.Container == "" || name == wanted {
				streams = append(streams, newStream(pod, name))
			}
		}
	}
	if len(streams) == 0 && len(pods) > 0 {
		return nil, noContainer(pods[0], wanted)
	}
	return streams, nil
}

// named returns the pods that params name, and their workload if the source has one. Only a workload
// may have no pods.
func (c *podChoice) named(ctx context.Context, params source.Params) (pods []*corev1.Pod, workload *membership.Workload, err error) {
	belongs := func(metav1.Object) bool { return true }
	if c.workloads != nil {
		if workload, err = c.workloads.Get(ctx, params); err != nil {
			return nil, nil, err
		}
		if belongs, err = workload.Members(ctx); err != nil {
			return nil, nil, err
		}
	}
	if c.ref.Name != "" {
		pod, err := c.pods.Get(ctx, params)
		// A pod of something else looks like one that does not exist.
		if workload != nil && (failure.IsMissing(err) || err == nil && !belongs(pod)) {
			return nil, nil, c.notOwned(c.name.Expand(params), workload)
		}
		if err != nil {
			return nil, nil, err
		}
		return []*corev1.Pod{pod.(*watchedPod).unpack()}, workload, nil
	}
	allowed, err := c.allowed(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, pod := range allowed {
		if belongs(pod) {
			pods = append(pods, pod.unpack())
		}
	}
	return pods, workload, nil
}

// allowed returns the pods that the source's name and selector allow.
func (c *podChoice) allowed(ctx context.Context) ([]*watchedPod, error) {
	instances, err := c.pods.List(ctx)
	if err == nil && len(instances) == 0 && c.ref.Selector != nil {
		return nil, failure.Errorf(v1alpha1.ReasonNoMatchingPods, "no pod in namespace %s matches the selector %s; start one or correct the selector",
			c.namespace, metav1.FormatLabelSelector(c.ref.Selector))
	}
	pods := xslices.Map(instances, func(instance choice.Instance[kubewatch.Object]) *watchedPod { return instance.Object.(*watchedPod) })
	return pods, err
}

// list returns the parameter sets that exist, and the pods behind them.
func (c *podChoice) list(ctx context.Context) (list []source.Params, pods []*watchedPod, err error) {
	pods, err = c.allowed(ctx)
	if c.workloads == nil {
		if err == nil {
			list = c.instances(pods, source.Params{})
			err = c.checkContainer(list, pods)
		}
		return list, pods, err
	}
	if err != nil && !failure.IsMissing(err) {
		return nil, nil, err
	}
	workloads, podsOf, err := membership.List(ctx, c.workloads, pods)
	if err != nil {
		return nil, nil, err
	}
	pods = nil
	for _, w := range workloads {
		switch {
		case len(podsOf[w]) > 0:
			list, pods = append(list, c.instances(podsOf[w], w.Params)...), append(pods, podsOf[w]...)
		case len(w.Params) == 0 && c.name.Fixed() != "":
			return nil, nil, c.notOwned(c.name.Fixed(), w)
		// A workload may be idle on purpose, and a read then says that it has no pods.
		case c.ref.Name == "" && len(c.container.Variables()) == 0:
			list = append(list, w.Params)
		}
	}
	return list, pods, c.checkContainer(list, pods)
}

// instances returns the distinct parameter sets of pods and their containers, each with known in it.
func (c *podChoice) instances(pods []*watchedPod, known source.Params) []source.Params {
	var list []source.Params
	seen := map[[2]string]bool{}
	add := func(params source.Params) {
		if key := [2]string{c.name.Expand(params), c.container.Expand(params)}; !seen[key] {
			seen[key], list = true, append(list, params)
		}
	}
	for _, pod := range pods {
		params, fits := known, true
		if c.ref.Name != "" {
			params, fits = c.name.Match(pod.Name, known)
		}
		if !fits {
			continue
		}
		if c.ref.Container == "" {
			add(params)
			continue
		}
		for _, name := range pod.containers {
			if params, ok := c.container.Match(name, params); ok {
				add(params)
			}
		}
	}
	return list
}

func (c *podChoice) checkContainer(list []source.Params, pods []*watchedPod) error {
	if len(list) == 0 && len(pods) > 0 && c.container.Fixed() != "" {
		return noContainer(pods[0].unpack(), c.container.Fixed())
	}
	return nil
}

func (c *podChoice) notOwned(pod string, workload *membership.Workload) error {
	return failure.Errorf(v1alpha1.ReasonSourceNotFound, "%s %q in namespace %s has no pod named %q", workload.Kind(), workload.Object.Name, c.namespace, pod)
}

func noContainer(pod *corev1.Pod, container string) error {
	return failure.Errorf(v1alpha1.ReasonSourceNotFound, "pod %q has no container %q; it has %s", pod.Name, container, strings.Join(containerNames(pod), ", "))
}
