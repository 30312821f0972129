package controllers

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/resource/registry"
)

// kstatus is what helm --wait and Flux judge an object by. One McpResource goes through all the
// verdicts in turn, so that a condition which is left behind shows.
func TestWhatHelmAndFluxMakeOfEachVerdict(t *testing.T) {
	because := func(reason string) *failure.Error { return &failure.Error{Reason: reason, Message: "why"} }
	notRecording := &metav1.Condition{Type: v1alpha1.ConditionRecording, Status: metav1.ConditionFalse, Reason: v1alpha1.ReasonStorageFailed}
	resource := &v1alpha1.McpResource{ObjectMeta: metav1.ObjectMeta{Generation: 1}}
	for _, step := range []struct {
		verdict registry.Verdict
		want    kstatus.Status
		further []string
	}{
		{registry.Verdict{Pending: true}, kstatus.InProgressStatus, nil},
		{registry.Verdict{Refusal: because(v1alpha1.ReasonInvalidPattern)}, kstatus.FailedStatus, []string{"Stalled"}},
		{registry.Verdict{}, kstatus.CurrentStatus, nil},
		{registry.Verdict{Refusal: because(v1alpha1.ReasonURINotOwned)}, kstatus.FailedStatus, []string{"Stalled"}},
		{registry.Verdict{Refusal: because(v1alpha1.ReasonURIConflict)}, kstatus.InProgressStatus, nil},
		{registry.Verdict{Stale: "why"}, kstatus.CurrentStatus, []string{"Stale"}},
		{registry.Verdict{Condition: notRecording}, kstatus.CurrentStatus, []string{"Recording"}},
		{registry.Verdict{Refusal: because(v1alpha1.ReasonSuspended)}, kstatus.InProgressStatus, nil},
		{registry.Verdict{Unresolved: because(v1alpha1.ReasonSourceNotFound)}, kstatus.InProgressStatus, nil},
	} {
		setStatus(resource, step.verdict)
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(resource)
		if err != nil {
			t.Fatal(err)
		}
		result, err := kstatus.Compute(&unstructured.Unstructured{Object: fields})
		if err != nil {
			t.Fatal(err)
		}
		var types []string
		for _, condition := range resource.Status.Conditions {
			types = append(types, condition.Type)
		}
		if result.Status != step.want || !slices.Equal(types, append([]string{"Accepted", "ResolvedRefs", "Ready"}, step.further...)) {
			t.Errorf("%+v: got %s with %v, want %s", step.verdict, result.Status, types, step.want)
		}
	}
}
