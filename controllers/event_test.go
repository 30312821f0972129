package controllers

import (
	"testing"
	"time"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/resource/registry"
)

func TestOnlyAChangeOfAVerdictIsAnEvent(t *testing.T) {
	unavailable := registry.Verdict{Unresolved: &failure.Error{Reason: v1alpha1.ReasonSourceUnavailable, Message: "no answer"}}
	resource := &v1alpha1.McpResource{}
	for i, step := range []struct {
		verdict registry.Verdict
		want    string
	}{
		{registry.Verdict{Pending: true}, ""},
		{unavailable, "Warning SourceUnavailable"},
		{unavailable, ""},
		{registry.Verdict{}, "Normal Serving"},
		{registry.Verdict{Pending: true}, ""},
	} {
		before, got := resource.DeepCopy(), ""
		setStatus(resource, step.verdict)
		if event := eventFor(before, resource, time.Now()); event != nil {
			got = event.Type + " " + event.Reason
		}
		if got != step.want {
			t.Errorf("step %d: got %q, want %q", i, got, step.want)
		}
	}
}
