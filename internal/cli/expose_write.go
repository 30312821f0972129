package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/resource/expose"
)

const fieldManager = "mcpres-expose"

var dryRunNotes = map[string]string{dryRunClient: " (dry run)", dryRunServer: " (server dry run)"}

// outcome is what happens to an McpResource, in kubectl's words.
type outcome string

const (
	created    outcome = "created"
	configured outcome = "configured"
	unchanged  outcome = "unchanged"
	deleted    outcome = "deleted"
)

// step is what is to be done about one McpResource.
type step struct {
	outcome outcome
	// planned is what is printed, and object what is sent.
	planned, object *v1alpha1.McpResource
	// refusal, if set, is why nothing is done.
	refusal error
	// additions are the extras that only --overwrite would turn on.
	additions []string
}

// steps compares a plan with the cluster, and writes nothing. Deletions come first.
func (e *exposer) steps(ctx context.Context, plan expose.Plan) (steps []step, err error) {
	for i, planned := range slices.Concat(plan.Unwanted, plan.Wanted) {
		key, wanted := client.ObjectKeyFromObject(planned), i >= len(plan.Unwanted)
		existing, err := e.existing(ctx, key)
		if apierrors.IsForbidden(err) {
			steps = append(steps, step{planned: planned, refusal: err})
			continue
		}
		if err != nil {
			return nil, err
		}
		if existing == nil {
			if wanted {
				steps = append(steps, step{outcome: created, planned: planned, object: planned.DeepCopy()})
			}
			continue
		}
		var additions []string
		if !e.overwrite {
			planned, additions = expose.WithoutAdditions(existing, planned)
		}
		switch updated, comparison := expose.Update(existing, planned); {
		case comparison == expose.Foreign:
			steps = append(steps, step{planned: planned, refusal: fmt.Errorf(
				"the McpResource %s exists with another URI or source\nTo replace it, first run: kubectl delete mcpr %s -n %s", key, key.Name, key.Namespace)})
		case !wanted:
			steps = append(steps, step{outcome: deleted, planned: planned, object: existing})
		case comparison == expose.Same:
			steps = append(steps, step{outcome: unchanged, planned: planned, additions: additions})
		case comparison == expose.Widened && !e.overwrite:
			return nil, fmt.Errorf("these flags would make the McpResource %s serve more than it does, so nothing was written in its namespace\n"+
				"Repeat the --selector and --without that it was written with, or pass --overwrite", key)
		default:
			steps = append(steps, step{outcome: configured, planned: planned, object: updated, additions: additions})
		}
	}
	return steps, nil
}

// existing returns nil if there is no such McpResource, or in a client's dry run.
func (e *exposer) existing(ctx context.Context, key client.ObjectKey) (resource *v1alpha1.McpResource, err error) {
	if e.dryRun.value != dryRunClient {
		resource = &v1alpha1.McpResource{}
		if err = e.client.Get(ctx, key, resource); err != nil {
			resource = nil
		}
	}
	return resource, client.IgnoreNotFound(err)
}

// noteAdditions says what the existing McpResources could also serve.
func noteAdditions(cmd *cobra.Command, steps []step) {
	additions := sets.New[string]()
	for _, step := range steps {
		additions.Insert(step.additions...)
	}
	if len(additions) > 0 {
		cmd.PrintErrf("Note: the existing McpResources do not include %s. To add these, run it again with --overwrite.\n", strings.Join(sets.List(additions), ", "))
	}
}

// takeAll reports each step, and records it in the job. One refusal, such as of a
// Secret that the author may not read, does not hold up the others.
func (e *exposer) takeAll(cmd *cobra.Command, j *job, steps []step) (failure error) {
	forbidden := false
	for _, step := range steps {
		err := e.take(cmd.Context(), step)
		if apierrors.IsForbidden(err) && step.refusal == nil {
			forbidden = true
			// One workload's view needs permissions on many kinds, and its other McpResources are of use without it.
			if spec := step.planned.Spec; step.outcome == created && spec.Source.Workload != nil && spec.Parameters == nil {
				cmd.PrintErrln("Warning:", err)
				continue
			}
		}
		if err != nil {
			failure = errors.Join(failure, err)
			continue
		}
		name := "mcpresource.mcpres.dev/" + step.planned.Name
		j.outcomes[step.outcome]++
		if step.outcome != deleted {
			j.written = append(j.written, step.planned)
		}
		switch line := name + " " + string(step.outcome) + dryRunNotes[e.dryRun.value]; {
		case e.output.value == "":
			fmt.Fprintln(cmd.OutOrStdout(), line)
		case step.outcome == deleted:
			cmd.PrintErrln(line)
		case e.output.value == formatName:
			fmt.Fprintln(cmd.OutOrStdout(), name)
		}
	}
	if !forbidden {
		return failure
	}
	if advice := e.advise(cmd.Context(), j.namespace); advice != "" && failure != nil {
		failure = errors.Join(failure, errors.New(advice))
	} else if advice != "" {
		cmd.PrintErrln(advice)
	}
	return failure
}

func (e *exposer) take(ctx context.Context, step step) error {
	if step.refusal != nil || step.outcome == unchanged || e.dryRun.value == dryRunClient {
		return step.refusal
	}
	writer := client.WithFieldOwner(e.client, fieldManager)
	if e.dryRun.value == dryRunServer {
		writer = client.NewDryRunClient(writer)
	}
	switch step.outcome {
	case created:
		return writer.Create(ctx, step.object)
	case deleted:
		return client.IgnoreNotFound(writer.Delete(ctx, step.object, client.Preconditions{UID: &step.object.UID}))
	default:
		return writer.Update(ctx, step.object)
	}
}

// partPermissions are the permissions that an author can do without, by leaving out a part.
var partPermissions = map[v1alpha1.Part]authorizationv1.ResourceAttributes{
	v1alpha1.PartLogs:       {Verb: "get", Resource: "pods", Subresource: "log"},
	v1alpha1.PartEvents:     {Verb: "list", Resource: "events"},
	v1alpha1.PartConfigMaps: {Verb: "list", Resource: "configmaps"},
	v1alpha1.PartSecrets:    {Verb: "list", Resource: "secrets"},
}

// advise names the --without that leaves out all that the author may not read in a namespace, or
// returns "". It asks the API server, since a refusal names only the first permission that is missing.
func (e *exposer) advise(ctx context.Context, namespace string) string {
	without := e.without
	for part, permission := range partPermissions {
		if e.mayNot(ctx, namespace, permission) {
			_ = without.Set(string(part)) // It is a known part.
		}
	}
	if len(without) == len(e.without) {
		return ""
	}
	return "To leave out what you may not read, run it again with: --without " + without.String()
}

// mayNot reports whether the API server says that the author lacks a permission.
func (e *exposer) mayNot(ctx context.Context, namespace string, permission authorizationv1.ResourceAttributes) bool {
	permission.Namespace = namespace
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &permission}}
	return e.client.Create(ctx, review) == nil && !review.Status.Allowed
}

// warnOfOthers names the McpResources that the flags do not affect, since they may serve what was left out.
func (e *exposer) warnOfOthers(cmd *cobra.Command, j *job) {
	const named = 5
	var list v1alpha1.McpResourceList
	if err := e.client.List(cmd.Context(), &list, client.InNamespace(j.namespace)); err != nil {
		cmd.PrintErrln("Warning: cannot tell whether other McpResources serve what was left out:", err)
	}
	var others []string
	for i := range list.Items {
		if !j.plan.Has(&list.Items[i]) {
			others = append(others, list.Items[i].Name)
		}
	}
	if len(others) > 0 {
		cmd.PrintErrf("Warning: other McpResources in %s may still serve what was left out: %s\n", j.namespace, report.List(others, named))
	}
}

// await fails for what is not accepted. It only warns of a missing source, such as a ConfigMap that
// a pod names as optional, since that is served as soon as it exists. It opts the namespace in, if the
// operator asks for that.
func (e *exposer) await(cmd *cobra.Command, j *job) error {
	deadline := time.Now().Add(e.timeout)
	var failures []error
	for _, resource := range j.written {
		current, err := e.reconciled(cmd.Context(), resource, deadline, j.optedIn)
		if err == nil && current.Status.OptIn != nil && (j.whole || j.platform) && !j.optedIn {
			if err := e.optIn(cmd, j, current.Status.OptIn); err != nil {
				return err
			}
			j.optedIn = true
			current, err = e.reconciled(cmd.Context(), resource, deadline, true)
		}
		switch why, ready := whyNotReady(current), readiness(current); {
		case err != nil:
			return err
		case ready == nil, ready.Reason == v1alpha1.ReasonNamespaceNotServed, ready.Reason == v1alpha1.ReasonClusterScopeNotPermitted:
			return errors.New(why) // The others would say the same.
		case !apimeta.IsStatusConditionTrue(current.Status.Conditions, v1alpha1.ConditionAccepted) && !current.Spec.Suspend:
			failures = append(failures, errors.New(why))
		case why != "":
			cmd.PrintErrln("Warning:", why)
		}
	}
	return errors.Join(failures...)
}

// reconciled returns the McpResource once the operator has written its status, or else as it is at the deadline.
// After an opt-in, a status that still asks for one is outdated.
func (e *exposer) reconciled(ctx context.Context, resource *v1alpha1.McpResource, deadline time.Time, optedIn bool) (current *v1alpha1.McpResource, err error) {
	err = wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		current = &v1alpha1.McpResource{}
		err := e.client.Get(ctx, client.ObjectKeyFromObject(resource), current)
		return readiness(current) != nil && (!optedIn || current.Status.OptIn == nil) || time.Now().After(deadline), err
	})
	return current, err
}
