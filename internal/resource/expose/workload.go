package expose

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/diagnose"
	"github.com/mcpres/mcpres/internal/kube"
)

// Workload returns the Plan for a Deployment, StatefulSet, DaemonSet or CronJob: the view that explains it,
// its status, events and logs, and the ConfigMaps and Secrets that its pods use.
func Workload(kind kube.Kind, namespace, name string, pod *corev1.PodSpec, without Without) Plan {
	prefix, subject := kind.Lower()+"-"+name, kind.Name+" "+name
	piece := func(piece, description string, source v1alpha1.Source) *v1alpha1.McpResource {
		return resource(namespace, prefix+"-"+piece, v1alpha1.McpResourceSpec{
			URI:         fmt.Sprintf("%s://%s/%s/%s", kind.Lower(), namespace, name, piece),
			Description: fmt.Sprintf(description, subject),
			Source:      source,
		})
	}
	description, fields := "The replicas and rollout conditions of the %s.", []string{"spec.replicas", "status"}
	switch kind {
	case kube.DaemonSet:
		description, fields = "How many nodes should run the %s, and how many do.", []string{"status"}
	case kube.CronJob:
		description, fields = "The schedule and last runs of the %s.", []string{"spec.schedule", "spec.suspend", "status"}
	}

	var plan Plan
	plan.add(true, resource(namespace, prefix+"-workload", v1alpha1.McpResourceSpec{
		URI:         fmt.Sprintf("workload://%s/%s/%s", namespace, kind.Lower(), name),
		Description: fmt.Sprintf("Read this first to learn why the %s fails: %s.", subject, without.workloadContents()),
		Source: v1alpha1.Source{Workload: &v1alpha1.WorkloadSource{
			Kind: kind.Lower(), Name: name, Omit: without.omit(), Include: without.include(v1alpha1.SourceTypeWorkload),
		}},
		Redact: harmlessEnv(),
	}))
	plan.add(true, piece("status", description, v1alpha1.Source{Object: &v1alpha1.ObjectSource{
		APIVersion: kind.Resource.GroupVersion().String(), Resource: kind.Resource.Resource, Name: name, Fields: fields,
	}}))
	plan.add(without.keeps(v1alpha1.PartEvents), piece("events", "Recent events of the %s and its pods.", v1alpha1.Source{
		Events: &v1alpha1.EventsSource{Regarding: &v1alpha1.EventSubject{Kind: kind.Name, Name: name}, Omit: without.omit()},
	}))
	plan.add(without.keeps(v1alpha1.PartLogs), piece("logs", "The newest log lines of the pods of the %s.", v1alpha1.Source{
		PodLogs: &v1alpha1.PodLogsSource{Workload: &v1alpha1.WorkloadReference{Kind: kind.Name, Name: name}},
	}))

	// These are never unwanted, since they may have been written for another workload too.
	if without.keeps(v1alpha1.PartConfigMaps) {
		for _, name := range diagnose.UsedBy(pod, kube.ConfigMap) {
			plan.add(true, ConfigMap(namespace, name))
		}
	}
	if without.keeps(v1alpha1.PartSecrets) {
		for _, name := range diagnose.UsedBy(pod, kube.Secret) {
			plan.add(true, Secret(namespace, name))
		}
	}
	return plan
}
