package diagnose

import (
	"fmt"
	"slices"
	"strings"
)

// tokenVolumePrefix starts the name of the volume that the API server adds to every pod.
const tokenVolumePrefix = "kube-api-access-"

// anyValue marks a field that says nothing, whatever it holds.
const anyValue = "*"

// defaults are the values that Kubernetes fills in, by the end of their path. A path starts with
// workload, pod or container. What is not listed here shows, which includes every future field.
var defaults = map[string]string{
	"workload.replicas": anyValue, "workload.selector": anyValue, "workload.revisionHistoryLimit": anyValue,
	"workload.schedule": anyValue, "workload.timeZone": anyValue, "workload.suspend": anyValue,
	"progressDeadlineSeconds": "600", "strategy.type": "RollingUpdate", "updateStrategy.type": "RollingUpdate",
	"strategy.rollingUpdate.maxSurge": "25%", "strategy.rollingUpdate.maxUnavailable": "25%",
	"updateStrategy.rollingUpdate.maxSurge": "0", "updateStrategy.rollingUpdate.maxUnavailable": "1", "rollingUpdate.partition": "0",
	"podManagementPolicy": "OrderedReady", "whenDeleted": "Retain", "whenScaled": "Retain", "workload.serviceName": "",
	"volumeClaimTemplates.apiVersion": anyValue, "volumeClaimTemplates.kind": anyValue, "volumeClaimTemplates.status": anyValue, "volumeMode": "Filesystem",
	"backoffLimit": "6", "completions": "1", "parallelism": "1", "completionMode": "NonIndexed", "manualSelector": "false",
	"podReplacementPolicy": "TerminatingOrFailed", "concurrencyPolicy": "Allow", "successfulJobsHistoryLimit": "3", "failedJobsHistoryLimit": "1",

	"pod.restartPolicy": "Always", "dnsPolicy": "ClusterFirst", "schedulerName": "default-scheduler", "pod.terminationGracePeriodSeconds": "30",
	"pod.serviceAccount": anyValue, "serviceAccountName": "default", "enableServiceLinks": "true", "pod.priority": anyValue,
	"preemptionPolicy": "PreemptLowerPriority", "defaultMode": "420", "hostPath.type": "", "fieldRef.apiVersion": "v1", "divisor": "0",
	"labels.controller-uid": anyValue, "labels.job-name": anyValue, "labels.batch.kubernetes.io/controller-uid": anyValue,
	"labels.batch.kubernetes.io/job-name": anyValue, "annotations.kubectl.kubernetes.io/last-applied-configuration": anyValue,

	"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File", "ports.protocol": "TCP", "httpGet.scheme": "HTTP",
	"timeoutSeconds": "1", "periodSeconds": "10", "successThreshold": "1", "failureThreshold": "3", "grpc.service": "",
}

func isDefault(path string, value any) bool {
	for found := true; found; _, path, found = strings.Cut(path, ".") {
		if usual, listed := defaults[path]; listed {
			return usual == anyValue || usual == fmt.Sprint(value)
		}
	}
	return false
}

// withoutDefaults returns a copy of value, or nil if nothing is left of it.
func withoutDefaults(path string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		kept := map[string]any{}
		for key, below := range value {
			if at := path + "." + key; !isDefault(at, below) {
				if below = withoutDefaults(at, below); below != nil {
					kept[key] = below
				}
			}
		}
		// These say something by being there.
		if len(kept) > 0 || strings.HasSuffix(path, ".emptyDir") || strings.HasSuffix(path, "Selector") && !strings.HasSuffix(path, ".nodeSelector") {
			return kept
		}
		return nil
	case []any:
		var kept []any
		for _, item := range value {
			if item = withoutDefaults(path, item); item != nil && !isAddedToEveryPod(path, item) {
				kept = append(kept, item)
			}
		}
		if kept == nil {
			return nil
		}
		return kept
	}
	return value
}

func isAddedToEveryPod(path string, item any) bool {
	fields, _ := item.(map[string]any)
	if path == "pod.tolerations" {
		return strings.HasPrefix(textAt(fields, "key"), "node.kubernetes.io/") && fmt.Sprint(fields["tolerationSeconds"]) == "300"
	}
	return slices.Contains([]string{"pod.volumes", "container.volumeMounts"}, path) && strings.HasPrefix(textAt(fields, "name"), tokenVolumePrefix)
}

func defaultPullPolicy(image string) string {
	name, digest, _ := strings.Cut(image[strings.LastIndexByte(image, '/')+1:], "@")
	if _, tag, _ := strings.Cut(name, ":"); tag == "latest" || tag == "" && digest == "" {
		return "Always"
	}
	return "IfNotPresent"
}
