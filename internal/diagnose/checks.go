package diagnose

import (
	"slices"

	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
)

// check looks for one kind of problem in one object.
type check struct {
	// code is public, and is listed in docs/sources/problems.md. testdata/checks/CODE.txt tests it.
	code report.Code
	// kinds are those of the objects that it examines, or nil for all.
	kinds kube.Kinds
	// needs are further kinds without which it would give a wrong answer, and so does not run.
	needs kube.Kinds
	// run adds what it finds to the finding of the checks before it. It reads only through the query.
	run func(*query, *Object, *finding)
}

var (
	// customResource stands in the table for every kind that a source names in its kinds.
	customResource = kube.Kind{Name: "custom resource"}
	// customWorkload stands for those of them that control pods.
	customWorkload = kube.Kind{Name: "custom workload"}
	helmRelease    = kube.Kind{Name: KindRelease}
	runningPods    = append(slices.Clone(kube.Workloads), kube.ReplicaSet, customWorkload)
)

// checks run in this order. An object has at most one problem, with the evidence of all its checks and
// the code of the first that found the worst severity.
var checks = []check{
	{"PodUnhealthy", kube.Kinds{kube.Pod}, nil, (*query).checkPod},
	{"ReplicasUnhealthy", kube.Kinds{kube.Deployment, kube.StatefulSet, kube.DaemonSet, kube.ReplicaSet, customWorkload}, nil, (*query).checkReplicas},
	{"JobFailing", kube.Kinds{kube.Job}, nil, (*query).checkJob},
	{"JobContainerLingers", kube.Kinds{kube.Job}, nil, (*query).checkLingeringContainers},
	{"CronJobFailing", kube.Kinds{kube.CronJob}, nil, (*query).checkCronJob},
	{"CronJobMissedRuns", kube.Kinds{kube.CronJob}, nil, (*query).checkSchedule},
	{"CronJobRunsHang", kube.Kinds{kube.CronJob}, nil, (*query).checkHangingRuns},
	{"OwnedWorkloadUnhealthy", kube.Kinds{customWorkload}, nil, (*query).checkOwnedWorkloads},
	{"ReferenceBroken", runningPods, nil, (*query).checkReferences},
	{"VolumeUnavailable", runningPods, nil, (*query).checkVolumes},
	{"PVCUnavailable", kube.Kinds{kube.PersistentVolumeClaim}, nil, (*query).checkUnusedPVC},
	{"ServiceSelectsNoPods", kube.Kinds{kube.Service}, kube.Kinds{kube.Pod}, (*query).checkServiceSelector},
	{"ServicePortMismatch", kube.Kinds{kube.Service}, kube.Kinds{kube.Pod}, (*query).checkServicePorts},
	{"LoadBalancerPending", kube.Kinds{kube.Service}, nil, (*query).checkLoadBalancer},
	{"IngressReferenceBroken", kube.Kinds{kube.Ingress}, nil, (*query).checkIngress},
	{"HPACannotScale", kube.Kinds{kube.HorizontalPodAutoscaler}, nil, (*query).checkHPA},
	{"HPAAtMaximum", kube.Kinds{kube.HorizontalPodAutoscaler}, nil, (*query).checkHPAMaximum},
	{"PDBBlocksEvictions", kube.Kinds{kube.PodDisruptionBudget}, nil, (*query).checkPDB},
	{"QuotaFull", kube.Kinds{kube.ResourceQuota}, nil, (*query).checkQuota},
	{"CertificateExpiring", kube.Kinds{kube.Secret}, nil, (*query).checkCertificate},
	{"ConditionFailing", kube.Kinds{customResource, customWorkload}, nil, (*query).checkConditions},
	{"HelmReleaseFailed", kube.Kinds{helmRelease}, nil, (*query).checkRelease},
	{"DeletionStuck", nil, nil, (*query).checkDeletion},
}

// evaluate runs the checks that apply to an object.
func (q *query) evaluate(o *Object) (f finding) {
	kind := o.Kind
	if o = q.asWorkload(o); o.custom != nil && o.workload != nil {
		kind = customWorkload.Name
	} else if o.custom != nil {
		kind = customResource.Name
	}
	for _, c := range q.checks {
		if _, applies := c.kinds.Find(kind); !applies && c.kinds != nil || slices.ContainsFunc(c.needs, func(k kube.Kind) bool { return !q.knows(k.Name) }) {
			continue
		}
		before := f.severity
		if c.run(q, o, &f); f.severity != before {
			f.code = c.code
		}
	}
	if f.isProblem() && o.workload != nil {
		f.lines = append(f.lines, q.describeRelease(o)...)
	}
	return f
}

// finding is what the checks found in one object, and in what it owns.
type finding struct {
	code report.Code
	// severity is empty if nothing is wrong.
	severity report.Severity
	// summary follows the object's kind and name. It also describes a healthy object in a workload's view.
	summary Line
	lines   []Line
	// idle says why a workload that does no work is not a problem.
	idle string
	// next is the workload that the object serves, whose view says more.
	next *Object
}

// The values of finding.idle, which a report counts.
const (
	stillStarting = "still starting"
	scaledToZero  = "scaled to zero"
	suspended     = "suspended"
)

func (f *finding) isProblem() bool { return f.severity != "" }

// add records evidence of a problem. Without lines it does nothing.
func (f *finding) add(severity report.Severity, lines ...Line) {
	if len(lines) > 0 {
		f.raise(severity)
		f.lines = append(f.lines, lines...)
	}
}

func (f *finding) raise(severity report.Severity) {
	if severity.Rank() > f.severity.Rank() {
		f.severity = severity
	}
}

// about returns the finding as a line on the object, with the evidence indented below it.
func (f *finding) about(o *Object) []Line {
	summary := f.summary
	summary.text = o.String() + " " + summary.text
	return append([]Line{summary}, indented(slices.Clone(f.lines))...)
}
