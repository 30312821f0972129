// Package expose works out the McpResources that publish a ConfigMap, a Secret or a Deployment. The
// host of each URI is the namespace, so no other namespace can claim it.
package expose

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/mcpres/mcpres/api/v1alpha1"
)

// ConfigMap returns the McpResource that serves each key of a ConfigMap.
func ConfigMap(namespace, name string) *v1alpha1.McpResource {
	return resource(namespace, "configmap-"+name, v1alpha1.McpResourceSpec{
		URI:         fmt.Sprintf("configmap://%s/%s/{key}", namespace, name),
		Description: fmt.Sprintf("A key of the ConfigMap %s.", name),
		Source:      v1alpha1.Source{ConfigMap: &v1alpha1.ConfigMapSource{Name: name, Key: "$(key)"}},
	})
}

// Secret returns the McpResource that serves the shape of a Secret.
func Secret(namespace, name string) *v1alpha1.McpResource {
	return resource(namespace, "secret-"+name, v1alpha1.McpResourceSpec{
		URI:         fmt.Sprintf("secret://%s/%s", namespace, name),
		Description: fmt.Sprintf("The type and keys of the Secret %s, without its values.", name),
		Source:      v1alpha1.Source{Secret: &v1alpha1.SecretSource{Name: name}},
	})
}

// Deployment returns the McpResources for a Deployment's status, events and logs, and for the
// ConfigMaps and Secrets that its pods use.
func Deployment(deployment *appsv1.Deployment) []*v1alpha1.McpResource {
	namespace, name := deployment.Namespace, deployment.Name
	view := func(view, description string, source v1alpha1.Source) *v1alpha1.McpResource {
		return resource(namespace, "deployment-"+name+"-"+view, v1alpha1.McpResourceSpec{
			URI:         fmt.Sprintf("deployment://%s/%s/%s", namespace, name, view),
			Description: fmt.Sprintf(description, name),
			Source:      source,
		})
	}
	resources := []*v1alpha1.McpResource{
		view("status", "The replicas and rollout conditions of the Deployment %s.", v1alpha1.Source{
			Object: &v1alpha1.ObjectSource{APIVersion: "apps/v1", Resource: "deployments", Name: name, Fields: []string{"spec.replicas", "status"}},
		}),
		view("events", "Recent events of the Deployment %s and its pods.", v1alpha1.Source{
			Events: &v1alpha1.EventsSource{Regarding: &v1alpha1.EventSubject{Kind: "Deployment", Name: name}},
		}),
		view("logs", "The newest log lines of the pods of the Deployment %s.", v1alpha1.Source{
			PodLogs: &v1alpha1.PodLogsSource{Workload: &v1alpha1.WorkloadReference{Kind: "Deployment", Name: name}},
		}),
	}
	used := usedBy(&deployment.Spec.Template.Spec)
	for _, name := range sets.List(used.configMaps.Delete("")) {
		resources = append(resources, ConfigMap(namespace, name))
	}
	for _, name := range sets.List(used.secrets.Delete("")) {
		resources = append(resources, Secret(namespace, name))
	}
	return resources
}

func resource(namespace, name string, spec v1alpha1.McpResourceSpec) *v1alpha1.McpResource {
	if len(name) > validation.DNS1123SubdomainMaxLength {
		// The digest keeps apart the names that differ only in what is cut.
		suffix := fmt.Sprintf("-%.5x", sha256.Sum256([]byte(name)))
		name = strings.TrimRight(name[:validation.DNS1123SubdomainMaxLength-len(suffix)], ".-") + suffix
	}
	return &v1alpha1.McpResource{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: "McpResource"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       spec,
	}
}

type references struct{ configMaps, secrets sets.Set[string] }

func usedBy(pod *corev1.PodSpec) references {
	used := references{configMaps: sets.New[string](), secrets: sets.New[string]()}
	for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
		used.addEnvironment(&container)
	}
	for _, volume := range pod.Volumes {
		used.addVolume(&volume)
	}
	for _, secret := range pod.ImagePullSecrets {
		used.secrets.Insert(secret.Name)
	}
	return used
}

func (r references) addEnvironment(container *corev1.Container) {
	for _, from := range container.EnvFrom {
		if from.ConfigMapRef != nil {
			r.configMaps.Insert(from.ConfigMapRef.Name)
		}
		if from.SecretRef != nil {
			r.secrets.Insert(from.SecretRef.Name)
		}
	}
	for _, variable := range container.Env {
		if from := variable.ValueFrom; from != nil && from.ConfigMapKeyRef != nil {
			r.configMaps.Insert(from.ConfigMapKeyRef.Name)
		} else if from != nil && from.SecretKeyRef != nil {
			r.secrets.Insert(from.SecretKeyRef.Name)
		}
	}
}

func (r references) addVolume(volume *corev1.Volume) {
	switch {
	case volume.ConfigMap != nil:
		r.configMaps.Insert(volume.ConfigMap.Name)
	case volume.Secret != nil:
		r.secrets.Insert(volume.Secret.SecretName)
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			if source.ConfigMap != nil {
				r.configMaps.Insert(source.ConfigMap.Name)
			}
			if source.Secret != nil {
				r.secrets.Insert(source.Secret.Name)
			}
		}
	}
}
