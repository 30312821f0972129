// Package kinds is the table of every kind of source: how it is built, and what it reads. The
// operator's wiring, its RBAC and the admission policy all come from it.
package kinds

import (
	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/diagnose/history"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/redact/secrets"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/changes"
	"github.com/mcpres/mcpres/internal/source/configmap"
	"github.com/mcpres/mcpres/internal/source/events"
	"github.com/mcpres/mcpres/internal/source/file"
	"github.com/mcpres/mcpres/internal/source/grant/clusterscope"
	"github.com/mcpres/mcpres/internal/source/grant/egress"
	"github.com/mcpres/mcpres/internal/source/grant/volume"
	"github.com/mcpres/mcpres/internal/source/httpsource"
	"github.com/mcpres/mcpres/internal/source/inline"
	"github.com/mcpres/mcpres/internal/source/internal/snapshots"
	"github.com/mcpres/mcpres/internal/source/kinds/rbac"
	"github.com/mcpres/mcpres/internal/source/metrics"
	"github.com/mcpres/mcpres/internal/source/metrics/promclient"
	"github.com/mcpres/mcpres/internal/source/object"
	"github.com/mcpres/mcpres/internal/source/platform"
	"github.com/mcpres/mcpres/internal/source/podlogs"
	"github.com/mcpres/mcpres/internal/source/problems"
	"github.com/mcpres/mcpres/internal/source/secret"
	"github.com/mcpres/mcpres/internal/source/sqlsource"
	"github.com/mcpres/mcpres/internal/source/symptoms"
	"github.com/mcpres/mcpres/internal/source/workload"
)

// Inputs are what the kinds of source are built from.
type Inputs struct {
	Cluster *kubewatch.Cluster
	History *history.Manager
	Secrets *secrets.Store
	// Prometheus is nil if there is none.
	Prometheus *promclient.Client
	// The admin's grants.
	Volumes       *volume.Grants
	Egress        *egress.Grants
	ClusterScoped *clusterscope.Grants
}

// shared adds what several kinds have in common, of which there is one.
type shared struct {
	Inputs

	logs      *podlogs.Logs
	snapshots *snapshots.Namespaces
	metrics   *metrics.Server
}

type row struct {
	build func(shared) source.Kind
	reads []rbac.Need
	// external says that the data does not come from Kubernetes.
	external bool
}

// After an edit, run `make generate`.
var table = map[v1alpha1.SourceType]row{
	v1alpha1.SourceTypeConfigMap: {
		build: func(s shared) source.Kind { return configmap.Kind(s.Cluster) },
		reads: []rbac.Need{rbac.Chosen(kube.ConfigMap)},
	},
	v1alpha1.SourceTypeSecret: {
		build: func(s shared) source.Kind { return secret.Kind(s.Cluster) },
		reads: []rbac.Need{rbac.Chosen(kube.Secret)},
	},
	v1alpha1.SourceTypePodLogs: {
		build: func(s shared) source.Kind { return s.logs.Kind() },
		reads: []rbac.Need{rbac.ChosenLogs(), rbac.CustomKinds().Within("workload"), podOwners, rbac.Unserved(kube.Secret)},
	},
	v1alpha1.SourceTypeObject: {
		build: func(s shared) source.Kind { return object.Kind(s.Cluster, s.ClusterScoped) },
		reads: []rbac.Need{
			// A kind that is added to the first list makes existing McpResources expose more: those that
			// name it are Forbidden now. The second grants no get, so it does not.
			rbac.ChosenResource(
				kube.ConfigMap, kube.Pod, kube.Service, kube.PersistentVolumeClaim, kube.Deployment, kube.StatefulSet, kube.DaemonSet,
				kube.ReplicaSet, kube.Job, kube.CronJob, kube.Ingress, kube.HorizontalPodAutoscaler, kube.PodDisruptionBudget),
			rbac.ChosenKind(kube.Objects), rbac.ChosenKind(kube.RBAC).If(v1alpha1.ExtraRBAC),
		},
	},
	v1alpha1.SourceTypeEvents: {
		build: func(s shared) source.Kind { return events.Kind(s.Cluster) },
		reads: []rbac.Need{rbac.Listed(kube.Event), podOwners},
	},
	v1alpha1.SourceTypeInline: {
		external: true,
		build:    func(shared) source.Kind { return inline.Kind() },
	},
	v1alpha1.SourceTypeFile: {
		external: true,
		build:    func(s shared) source.Kind { return file.Kind(s.Volumes) },
	},
	v1alpha1.SourceTypeHTTP: {
		external: true,
		build:    func(s shared) source.Kind { return httpsource.Kind(s.Cluster, s.Egress) },
		reads: []rbac.Need{
			rbac.Referenced(kube.Secret, "auth.bearer.secretKeyRef.name", "auth.basic.secretRef.name", "auth.header.secretKeyRef.name"),
			rbac.Referenced(kube.Secret, "ca.secretKeyRef.name"),
			rbac.Referenced(kube.ConfigMap, "ca.configMapKeyRef.name"),
		},
	},
	v1alpha1.SourceTypeSQL: {
		external: true,
		build:    func(s shared) source.Kind { return sqlsource.Kind(s.Cluster, s.Egress, s.Volumes) },
		reads: []rbac.Need{
			rbac.Referenced(kube.Secret, "postgres.secretRef.name"),
			rbac.Referenced(kube.Secret, "postgres.ca.secretKeyRef.name"),
			rbac.Referenced(kube.ConfigMap, "postgres.ca.configMapKeyRef.name"),
		},
	},
	v1alpha1.SourceTypeProblems: {
		build: func(s shared) source.Kind {
			return platform.Choose(problems.Kind(s.snapshots), s.Cluster, s.ClusterScoped)
		},
		reads: []rbac.Need{diagnosed, rbac.CustomKinds(), platformKinds},
	},
	v1alpha1.SourceTypeSymptoms: {
		build: func(s shared) source.Kind { return symptoms.Kind(s.snapshots, s.logs, s.History) },
		reads: []rbac.Need{diagnosed, revisions, logs, roles, rbac.CustomKinds()},
	},
	v1alpha1.SourceTypeWorkload: {
		build: func(s shared) source.Kind { return workload.Kind(s.snapshots, s.logs, s.History, s.metrics) },
		reads: []rbac.Need{diagnosed, revisions, logs, roles, rbac.CustomKinds()},
	},
	v1alpha1.SourceTypeChanges: {
		build: func(s shared) source.Kind { return platform.Confine(changes.Kind(s.History)) },
		reads: []rbac.Need{
			recorded, revisions, rbac.CustomKinds(), roles, platformKinds,
			rbac.Listed(kube.Event).Unless(v1alpha1.PartEvents).If(v1alpha1.ExtraProblems),
			logs.If(v1alpha1.ExtraLastLogs),
		},
	},
	v1alpha1.SourceTypeMetrics: {
		build: func(s shared) source.Kind { return s.metrics.Kind() },
		// No permission stands for metrics. A query can read all that pods report, so it counts as reading their logs.
		reads: []rbac.Need{listed(append(kube.Kinds{kube.ReplicaSet}, kube.Workloads...)), rbac.AllLogs().WithQueries()},
	},
}

// What several kinds read.
var (
	podOwners = rbac.Unserved(append(kube.Kinds{kube.ReplicaSet}, kube.Workloads...)...)
	diagnosed = listed(kube.With(kube.Diagnosed))
	// The history has the rollouts from before it began out of ReplicaSets and ControllerRevisions.
	recorded      = listed(append(kube.With(kube.Recorded), kube.ReplicaSet))
	revisions     = rbac.Listed(kube.ControllerRevision)
	logs          = rbac.AllLogs().Unless(v1alpha1.PartLogs)
	roles         = rbac.Listed(kube.RBAC...).If(v1alpha1.ExtraRBAC)
	platformKinds = rbac.Listed(kube.Node, kube.MutatingWebhook, kube.ValidatingWebhook, kube.APIService, kube.PriorityClass, kube.StorageClass).
			If(v1alpha1.ExtraCluster).OfAuthorOnly()
)

// omittedBy has the kinds that a source does not read if its omit holds a part.
var omittedBy = map[kube.Kind]v1alpha1.Part{
	kube.ConfigMap: v1alpha1.PartConfigMaps, kube.Secret: v1alpha1.PartSecrets, kube.Event: v1alpha1.PartEvents,
}

// listed is all objects of these kinds, but for those that the source omits.
func listed(kinds kube.Kinds) rbac.Need {
	var always kube.Kinds
	var omittable []rbac.Need
	for _, kind := range kinds {
		if part, ok := omittedBy[kind]; ok {
			omittable = append(omittable, rbac.Listed(kind).Unless(part))
		} else {
			always = append(always, kind)
		}
	}
	return rbac.All(rbac.Listed(always...), rbac.All(omittable...))
}

// Build returns every kind of source.
func Build(inputs Inputs) map[v1alpha1.SourceType]source.Kind {
	s := shared{Inputs: inputs}
	s.logs, s.snapshots = podlogs.New(s.Cluster), snapshots.New(s.Cluster, s.ClusterScoped)
	changes.Connect(s.History, problems.Kind(s.snapshots), s.ClusterScoped)
	s.metrics = metrics.New(s.Cluster, s.Prometheus)
	kinds := map[v1alpha1.SourceType]source.Kind{}
	for sourceType, row := range table {
		kind := row.build(s)
		if !row.external {
			kind.Secrets = s.Secrets
		}
		kinds[sourceType] = kind
	}
	return kinds
}

// Permissions returns what the chart must know of every kind of source.
func Permissions() rbac.Chart {
	needs := map[v1alpha1.SourceType][]rbac.Need{}
	for sourceType, row := range table {
		needs[sourceType] = row.reads
	}
	return rbac.ForChart(needs)
}
