package expose

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/kube"
)

// nodeFields leaves out what tells of the pods on a node: its images and volumes, its annotations, and
// the messages of its conditions, which any agent on it may write.
var nodeFields = []string{
	"metadata.name", "metadata.creationTimestamp", "metadata.labels", "spec",
	"status.conditions.type", "status.conditions.status", "status.conditions.reason", "status.conditions.lastTransitionTime",
	"status.capacity", "status.allocatable", "status.addresses", "status.nodeInfo",
}

// Cluster returns the Plan for the platform that all namespaces share. Its McpResources are in kube-system,
// and name no object of any other namespace, so that every team may be allowed to read them.
func Cluster(without Without) Plan {
	const namespace = metav1.NamespaceSystem
	include := []v1alpha1.Extra{v1alpha1.ExtraCluster}
	// After a rollback, a release that does not know the extra would otherwise show all of kube-system to every team.
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{"k8s-app": "kube-dns"}}
	omit := slices.Concat(Without{v1alpha1.PartLogs, v1alpha1.PartEvents, v1alpha1.PartSecrets}, without).omit()
	var plan Plan
	plan.add(true, resource(namespace, "cluster-problems", v1alpha1.McpResourceSpec{
		URI:         "problems://" + namespace + "/cluster",
		Description: "What is wrong with the platform under all namespaces: nodes, admission webhooks, APIServices and cluster DNS.",
		Source:      v1alpha1.Source{Problems: &v1alpha1.ProblemsSource{Include: include, Selector: selector, Omit: omit}},
	}))
	plan.add(without.keeps(v1alpha1.PartChanges), resource(namespace, "cluster-changes", v1alpha1.McpResourceSpec{
		URI:         "changes://" + namespace + "/cluster",
		Description: "What changed in the platform: nodes, admission webhooks, APIServices, cluster DNS, and priority and storage classes.",
		Source:      v1alpha1.Source{Changes: &v1alpha1.ChangesSource{Include: include, Selector: selector, Omit: omit}},
	}))
	plan.add(without.keeps(partObjects), resource(namespace, "cluster-nodes", v1alpha1.McpResourceSpec{
		URI:         "node://" + namespace + "/{name}",
		Description: "The YAML of a node: its labels, taints, conditions, capacity and versions.",
		Source: v1alpha1.Source{Object: &v1alpha1.ObjectSource{
			APIVersion: kube.Node.Resource.GroupVersion().String(), Resource: kube.Node.Resource.Resource, Name: anyName, Fields: nodeFields,
		}},
	}))
	return plan
}
