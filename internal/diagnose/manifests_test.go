package diagnose

import (
	"encoding/base64"
	"fmt"
	"strings"
)

// The statuses of pods.
const (
	ready = `phase: Running, conditions: [{type: Ready, status: "True", lastTransitionTime: T+0s}],
		containerStatuses: [{name: main, ready: true, state: {running: {startedAt: T+0s}}}]`
	unready = `phase: Running, conditions: [{type: Ready, status: "False", lastTransitionTime: T+0s}],
		containerStatuses: [{name: main, state: {running: {startedAt: T+0s}}}]`
	crashing = `phase: Running, conditions: [{type: Ready, status: "False", lastTransitionTime: T+0s}],
		containerStatuses: [{name: main, restartCount: 5, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {reason: Error, exitCode: 3, message: said-so}}}]`
)

// restarted is the status of a ready pod whose last run ended five minutes before the tests look.
func restarted(times int, reason, began string) string {
	return fmt.Sprintf(`phase: Running, conditions: [{type: Ready, status: "True"}], containerStatuses: [{name: main, ready: true, restartCount: %d,
		state: {running: {startedAt: T+55m}}, lastState: {terminated: {reason: %s, exitCode: 137, startedAt: %s, finishedAt: T+55m}}}]`, times, reason, began)
}

var apiVersions = map[string]string{
	"Deployment": "apps/v1", "ReplicaSet": "apps/v1", "StatefulSet": "apps/v1", "DaemonSet": "apps/v1", "Job": "batch/v1", "CronJob": "batch/v1",
	"Ingress": "networking.k8s.io/v1", "NetworkPolicy": "networking.k8s.io/v1", "IngressClass": "networking.k8s.io/v1", "StorageClass": "storage.k8s.io/v1",
	"HorizontalPodAutoscaler": "autoscaling/v2", "PodDisruptionBudget": "policy/v1", "Widget": "example.com/v1",
	"MutatingWebhookConfiguration": "admissionregistration.k8s.io/v1",
}

// object writes a manifest. what is "KIND NAME", and may go on with ", " and more of the metadata.
func object(what, rest string) string {
	kind, metadata, _ := strings.Cut(what, " ")
	version := apiVersions[kind]
	if version == "" {
		version = "v1"
	}
	return strings.ReplaceAll(fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, %s}", version, kind, metadata, rest), "\t", " ")
}

func owner(kind, name string) string {
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, controller: true}]", apiVersions[kind], kind, name)
}

func podSpec(containerFields, podFields string) string {
	return fmt.Sprintf("spec: {containers: [{name: main, image: app, %s}], %s}", containerFields, podFields)
}

var plainSpec = podSpec("", "")

// deployment is one with one replica, and its ReplicaSet NAME-r1.
func deployment(name, spec string) string {
	revision := `annotations: {deployment.kubernetes.io/revision: "1"}`
	return object(fmt.Sprintf("Deployment %s, labels: {app: %[1]s}, %s", name, revision),
		fmt.Sprintf("spec: {template: {metadata: {labels: {app: %s}}, %s}}, status: {updatedReplicas: 1}", name, spec)) +
		"\n---\n" + object(fmt.Sprintf("ReplicaSet %s-r1, %s, %s", name, revision, owner("Deployment", name)), "spec: {}")
}

// pod is one of the Deployment that has the name before its "-".
func pod(name, spec, status string) string {
	app, _, _ := strings.Cut(name, "-")
	return object(fmt.Sprintf("Pod %s, labels: {app: %s}, %s", name, app, owner("ReplicaSet", app+"-r1")),
		strings.Replace(spec, "spec: {", "spec: {nodeName: n1, ", 1)+", status: {"+status+"}")
}

// running is a Deployment with one pod.
func running(name, spec, status string) string {
	return deployment(name, spec) + "\n---\n" + pod(name+"-a", spec, status)
}

func service(name, spec string) string { return object("Service "+name, "spec: {"+spec+"}") }

func warningOn(what, reason, message string) string {
	kind, name, _ := strings.Cut(what, " ")
	return object("Event "+name+"."+strings.ToLower(reason),
		fmt.Sprintf("involvedObject: {kind: %s, name: %s}, type: Warning, reason: %s, message: %q, lastTimestamp: T+1m", kind, name, reason, message))
}

func secret(what, key, value string) string {
	return object("Secret "+what, fmt.Sprintf("data: {%s: %s}", key, base64.StdEncoding.EncodeToString([]byte(value))))
}
