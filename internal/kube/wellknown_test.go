package kube

import (
	"slices"
	"testing"

	"github.com/mcpres/mcpres/api/v1alpha1"
)

func TestEachCustomKindGetsANameOfItsOwn(t *testing.T) {
	kinds, err := CustomKinds("workload", []v1alpha1.CustomKind{
		{APIVersion: "argoproj.io/v1alpha1", Resource: "rollouts"},
		{APIVersion: "argoproj.io/v1", Resource: "rollouts"},
		{APIVersion: "rollouts.kruise.io/v1beta1", Resource: "rollouts", Kind: "Rollout"},
		{APIVersion: "apps.kruise.io/v1beta1", Resource: "statefulsets", Kind: "StatefulSet"},
		{APIVersion: "apps/v1", Resource: "deployments"},
		{APIVersion: "cert-manager.io/v1", Resource: "certificates"},
		{APIVersion: "example.com/v1", Resource: "widgets"},
	})
	want := append([]string{"rollout", "rollouts.rollouts.kruise.io", "statefulsets.apps.kruise.io", "widgets"}, Workloads.Lower()...)
	if got := WorkloadsWith(kinds).Lower(); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, error %v", got, err)
	}
}

func TestTheWellKnownKindsFitInOneSource(t *testing.T) {
	if len(WellKnown) > 16 {
		t.Errorf("there are %d; raise the limit on the field kinds", len(WellKnown))
	}
}
