package controllers

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/report/fit"
	"github.com/mcpres/mcpres/internal/resource/registry"
)

const (
	// maxMessage is the API server's limit on an Event's note.
	maxMessage = 1024
	// pendingMessage distinguishes a slow source from one that failed, since both have the same reason.
	pendingMessage = "waiting for the source to answer"
)

var (
	// occasional are the conditions that are absent unless they apply.
	occasional = []string{v1alpha1.ConditionStalled, v1alpha1.ConditionStale, v1alpha1.ConditionRecording, v1alpha1.ConditionPrometheusConfigured}
	// specErrors are the refusals that only an edit of the spec can fix.
	specErrors = []string{v1alpha1.ReasonInvalidURI, v1alpha1.ReasonInvalidParameter, v1alpha1.ReasonInvalidPattern, v1alpha1.ReasonURINotOwned}
)

// setStatus makes the status say what the verdict does.
func setStatus(resource *v1alpha1.McpResource, verdict registry.Verdict) {
	status := &resource.Status
	status.ObservedGeneration, status.URI, status.SourceType = resource.Generation, resource.EffectiveURI(), resource.Spec.Source.Type()
	status.OptIn = verdict.OptIn.DeepCopy()
	if status.ClaimedAt = nil; !verdict.ClaimedAt.IsZero() {
		status.ClaimedAt = new(metav1.NewMicroTime(verdict.ClaimedAt))
	}

	conditions := conditionsOf(verdict, status.URI)
	status.Conditions = slices.DeleteFunc(status.Conditions, func(old metav1.Condition) bool {
		return slices.Contains(occasional, old.Type) && meta.FindStatusCondition(conditions, old.Type) == nil
	})
	for _, condition := range conditions {
		condition.Message = fit.Shorten(condition.Message, maxMessage)
		condition.ObservedGeneration = resource.Generation
		meta.SetStatusCondition(&status.Conditions, condition)
	}
}

func conditionsOf(verdict registry.Verdict, uri string) []metav1.Condition {
	accepted := metav1.Condition{Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonAccepted, Message: "the spec is valid, and this McpResource owns its URI"}
	resolved := metav1.Condition{Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonResolvedRefs, Message: "the source exists, and mcpres has permission to read it"}
	ready := metav1.Condition{Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonServing, Message: "serving " + uri}
	switch {
	case verdict.Refusal != nil:
		accepted = metav1.Condition{Status: metav1.ConditionFalse, Reason: verdict.Refusal.Reason, Message: verdict.Refusal.Message}
		resolved = metav1.Condition{Status: metav1.ConditionUnknown, Reason: v1alpha1.ReasonNotAccepted, Message: "see the Accepted condition"}
		ready = accepted
	case verdict.Pending:
		resolved = metav1.Condition{Status: metav1.ConditionUnknown, Reason: v1alpha1.ReasonSourceUnavailable, Message: pendingMessage}
		ready = resolved
	case verdict.Unresolved != nil:
		resolved = metav1.Condition{Status: metav1.ConditionFalse, Reason: verdict.Unresolved.Reason, Message: verdict.Unresolved.Message}
		if resolved.Reason == v1alpha1.ReasonSourceUnavailable {
			resolved.Status = metav1.ConditionUnknown
		}
		ready = resolved
	case verdict.Overflows:
		ready.Message = "there are too many instances to list them all, but all can be read; " + ready.Message
	}

	accepted.Type, resolved.Type, ready.Type = v1alpha1.ConditionAccepted, v1alpha1.ConditionResolvedRefs, v1alpha1.ConditionReady
	conditions := []metav1.Condition{accepted, resolved, ready}
	if slices.Contains(specErrors, accepted.Reason) {
		conditions = append(conditions, metav1.Condition{Type: v1alpha1.ConditionStalled, Status: metav1.ConditionTrue, Reason: accepted.Reason, Message: accepted.Message})
	}
	// Ready stays as it is: the content is still served, and an overloaded API server should not fail a deployment.
	if verdict.Stale != "" {
		conditions = append(conditions, metav1.Condition{Type: v1alpha1.ConditionStale, Status: metav1.ConditionTrue, Reason: v1alpha1.ReasonWatchFailing, Message: verdict.Stale})
	}
	if verdict.Condition != nil {
		conditions = append(conditions, *verdict.Condition)
	}
	return conditions
}
