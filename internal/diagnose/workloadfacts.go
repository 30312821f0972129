package diagnose

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/mcpres/mcpres/internal/redact/secrets"
)

const (
	revisionAnnotation        = "deployment.kubernetes.io/revision"
	rolloutRevisionAnnotation = "rollout.argoproj.io/revision"
)

// workloadFacts are what is kept of anything that has a pod template.
type workloadFacts struct {
	podLabels map[string]string
	ports     []port

	// ready and updated are as its status has them.
	desired, ready, updated int32
	// revision names its present template.
	revision string
	// paused is set for a paused Deployment, and for a suspended Job or CronJob.
	paused bool
	// unobserved is set while its controller has not acted on its present spec.
	unobserved bool

	job  *jobFacts
	cron *cronFacts
}

type jobFacts struct{ active, succeeded, failed int32 }

type cronFacts struct {
	schedule, timeZone   string
	concurrency          batchv1.ConcurrencyPolicy
	active               int
	lastRun, lastSuccess time.Time
}

func (o *Object) fromTemplate(template *corev1.PodTemplateSpec, facts workloadFacts) {
	o.workload = &facts
	facts.podLabels, o.uses = template.Labels, secrets.UsesOf(&template.Spec)
	for _, c := range slices.Concat(template.Spec.InitContainers, template.Spec.Containers) {
		facts.ports = append(facts.ports, portsOf(&c)...)
	}
	o.refs = podRefs("", &template.Spec)
}

func (o *Object) fromDeployment(from *appsv1.Deployment) {
	o.fromTemplate(&from.Spec.Template, workloadFacts{
		desired: ptr.Deref(from.Spec.Replicas, 1), ready: from.Status.ReadyReplicas, updated: from.Status.UpdatedReplicas,
		revision: from.Annotations[revisionAnnotation], paused: from.Spec.Paused, unobserved: from.Status.ObservedGeneration < from.Generation,
	})
	for _, c := range from.Status.Conditions {
		o.addCondition(string(c.Type), string(c.Status), c.Reason, c.Message, c.LastTransitionTime)
	}
}

func (o *Object) fromReplicaSet(from *appsv1.ReplicaSet) {
	facts := workloadFacts{desired: ptr.Deref(from.Spec.Replicas, 1), ready: from.Status.ReadyReplicas}
	facts.updated, facts.revision = facts.desired, cmp.Or(from.Annotations[revisionAnnotation], from.Annotations[rolloutRevisionAnnotation])
	// Most ReplicaSets are a Deployment's history, of which little is of use.
	if facts.desired == 0 && o.owner != (Key{}) {
		o.uses = secrets.UsesOf(&from.Spec.Template.Spec)
		o.workload, o.Labels = &facts, nil
		return
	}
	o.fromTemplate(&from.Spec.Template, facts)
	for _, c := range from.Status.Conditions {
		o.addCondition(string(c.Type), string(c.Status), c.Reason, c.Message, c.LastTransitionTime)
	}
}

func (o *Object) fromStatefulSet(from *appsv1.StatefulSet) {
	o.fromTemplate(&from.Spec.Template, workloadFacts{
		desired: ptr.Deref(from.Spec.Replicas, 1), ready: from.Status.ReadyReplicas, updated: from.Status.UpdatedReplicas,
		revision: from.Status.UpdateRevision, unobserved: from.Status.ObservedGeneration < from.Generation,
	})
	// A volumeClaimTemplate takes the place of a volume with its name.
	for _, claim := range from.Spec.VolumeClaimTemplates {
		o.refs = slices.DeleteFunc(o.refs, func(r ref) bool { return r.Kind == kindPVC && r.by == "volume "+claim.Name })
	}
	if name := from.Spec.ServiceName; name != "" {
		o.refs = append(o.refs, ref{Key: Key{kindService, name}, by: "serviceName", need: secondary})
	}
}

func (o *Object) fromDaemonSet(from *appsv1.DaemonSet) {
	o.fromTemplate(&from.Spec.Template, workloadFacts{
		desired: from.Status.DesiredNumberScheduled, ready: from.Status.NumberReady, updated: from.Status.UpdatedNumberScheduled,
		revision: from.Annotations[appsv1.DeprecatedTemplateGeneration], unobserved: from.Status.ObservedGeneration < from.Generation,
	})
}

func (o *Object) fromJob(from *batchv1.Job) {
	o.fromTemplate(&from.Spec.Template, workloadFacts{
		desired: ptr.Deref(from.Spec.Parallelism, 1), paused: ptr.Deref(from.Spec.Suspend, false),
		job: &jobFacts{from.Status.Active, from.Status.Succeeded, from.Status.Failed},
	})
	for _, c := range from.Status.Conditions {
		o.addCondition(string(c.Type), string(c.Status), c.Reason, c.Message, c.LastTransitionTime)
	}
}

func (o *Object) fromCronJob(from *batchv1.CronJob) {
	o.fromTemplate(&from.Spec.JobTemplate.Spec.Template, workloadFacts{
		paused: ptr.Deref(from.Spec.Suspend, false),
		cron: &cronFacts{
			schedule: from.Spec.Schedule, timeZone: ptr.Deref(from.Spec.TimeZone, ""),
			concurrency: from.Spec.ConcurrencyPolicy, active: len(from.Status.Active),
			lastRun: timeOf(from.Status.LastScheduleTime), lastSuccess: timeOf(from.Status.LastSuccessfulTime),
		},
	})
}
