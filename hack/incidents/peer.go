package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/mcpres/mcpres/internal/diagnose"
	"github.com/mcpres/mcpres/internal/kube"
)

const (
	// wholeLog is more lines than any seeded log has.
	wholeLog = 100_000
	// warnings leaves out what the peer should not be charged for: mcpres's own Events, and the one that every
	// pod gets in a cluster with no DNS.
	warnings = "type=Warning,reason!=MissingClusterDNS,involvedObject.kind!=McpResource"
)

// askPeer goes through what an engineer would with kubectl, the short and likely answers first. The
// report counts these calls only until the facts have been shown.
func (r *reader) askPeer(ctx context.Context) {
	kindName, name, _ := strings.Cut(r.incident.Complaint, "/")
	kind, _ := kube.Workloads.Find(kindName)

	pods := rowsAbout(name, r.ask(ctx, "pods_list_in_namespace", r.within(nil)))
	r.alarms = r.ask(ctx, "events_list", r.within(arguments{"fieldSelector": warnings}))
	var pod corev1.Pod
	unwell := slices.IndexFunc(pods, func(row row) bool { return strings.HasPrefix(row["READY"], "0/") || row["RESTARTS"] != "0" })
	if unwell >= 0 {
		pod = r.examine(ctx, pods[unwell]["NAME"])
	}
	if r.incident.Group == changes {
		r.ask(ctx, "events_list", r.within(arguments{"fieldSelector": "involvedObject.name=" + name}))
	}
	r.survey(ctx, name, kube.Service, kube.Ingress)
	r.get(ctx, kind, name)
	if unwell < 0 && len(pods) > 0 {
		pod = r.examine(ctx, pods[0]["NAME"])
	}
	r.survey(ctx, name, kube.Job, kube.PersistentVolumeClaim, kube.ResourceQuota, kube.LimitRange, kube.NetworkPolicy, kube.ReplicaSet)
	if pod.Name == "" {
		return
	}

	configMaps, secrets := diagnose.UsedBy(&pod.Spec, kube.ConfigMap), diagnose.UsedBy(&pod.Spec, kube.Secret)
	// The program's source would give its log away, and the other is the cluster's own.
	for _, name := range slices.DeleteFunc(configMaps, func(name string) bool { return name == "program" || name == "kube-root-ca.crt" }) {
		r.get(ctx, kube.ConfigMap, name)
	}
	for _, name := range secrets {
		r.get(ctx, kube.Secret, name)
	}
	if pod.Spec.NodeName != "" {
		r.ask(ctx, "pods_log", r.within(arguments{"name": pod.Name, "tail": wholeLog}))
	} else if host := pod.Spec.NodeSelector[corev1.LabelHostname]; host != "" {
		r.ask(ctx, "resources_get", arguments{"apiVersion": "v1", "kind": "Node", "name": host})
	}
}

// examine reads a pod, and the logs of each container that has run.
func (r *reader) examine(ctx context.Context, name string) (pod corev1.Pod) {
	if err := yaml.Unmarshal([]byte(r.ask(ctx, "pods_get", r.within(arguments{"name": name}))), &pod); err != nil {
		r.failure = cmp.Or(r.failure, fmt.Errorf("the pod %s: %w", name, err))
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if container.ContainerID != "" {
			r.ask(ctx, "pods_log", r.within(arguments{"name": name, "container": container.Name}))
		}
		if container.RestartCount > 0 {
			r.ask(ctx, "pods_log", r.within(arguments{"name": name, "container": container.Name, "previous": true}))
		}
	}
	return pod
}

// survey lists each kind, and reads the objects that may bear on a workload.
func (r *reader) survey(ctx context.Context, workload string, kinds ...kube.Kind) {
	for _, kind := range kinds {
		table := r.ask(ctx, "resources_list", r.within(arguments{"apiVersion": kind.Resource.GroupVersion().String(), "kind": kind.Name}))
		for _, row := range rowsAbout(workload, table) {
			r.get(ctx, kind, row["NAME"])
		}
	}
}

func (r *reader) get(ctx context.Context, kind kube.Kind, name string) {
	r.ask(ctx, "resources_get", r.within(arguments{"apiVersion": kind.Resource.GroupVersion().String(), "kind": kind.Name, "name": name}))
}

func (r *reader) within(args arguments) arguments {
	all := arguments{"namespace": r.incident.namespace}
	maps.Copy(all, args)
	return all
}

// row is a line of a table, by its column headings. Cells after one that holds a space are shifted.
type row map[string]string

// rowsAbout returns the rows of a table that mention a workload, or its only row.
func rowsAbout(workload, table string) (rows []row) {
	lines := strings.Split(strings.TrimSpace(table), "\n")
	headings := strings.Fields(lines[0])
	for _, line := range lines[1:] {
		if len(lines) > 2 && !strings.Contains(line, workload) {
			continue
		}
		cells, next := strings.Fields(line), row{}
		for i := range min(len(headings), len(cells)) {
			next[headings[i]] = cells[i]
		}
		rows = append(rows, next)
	}
	return rows
}
