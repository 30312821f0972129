package validation

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/cli/manifest"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
)

// quotedValue is the value that the API server repeats, and validate does not.
var quotedValue = regexp.MustCompile(`^((?:Invalid|Unsupported|Duplicate) value|Too many): (?:"(?:[^"\\]|\\.)*"|[-\d.]+|(?:map\[string\]interface \{\})?\{.*?\})(: |$)`)

// offline returns what `mcpres validate` makes of a manifest, before the operator's own checks.
func offline(t *testing.T, text string) *manifest.Set {
	t.Helper()
	set, err := manifest.Read(t.Context(), []string{manifest.Stdin}, strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestValidateRefusesInTheWordsOfTheAPIServer(t *testing.T) {
	eachManifest(t, "invalid", func(t *testing.T, text string, answer error) {
		set := offline(t, text)
		refusal, ok := errors.AsType[*apierrors.StatusError](answer)
		if !ok || len(set.Findings) == 0 || len(set.Resources) > 0 {
			t.Fatalf("the API server says %v, and validate %v", answer, set.Findings)
		}
		var got, want []string
		for _, finding := range set.Findings {
			got = append(got, finding.Message)
		}
		// An unknown field ends the API server's checks, where validate goes on.
		if apierrors.IsBadRequest(answer) {
			if !slices.ContainsFunc(got, func(message string) bool { return strings.Contains(answer.Error(), message) }) {
				t.Errorf("none of %q is in: %v", got, answer)
			}
			return
		}
		for _, cause := range refusal.Status().Details.Causes {
			if !strings.Contains(cause.Message, "some validation rules were not checked") {
				want = append(want, strings.TrimPrefix(cause.Field+": "+quotedValue.ReplaceAllString(cause.Message, "$1$2"), "<nil>: "))
			}
		}
		if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
			t.Errorf("-API server +validate:\n%s", diff)
		}
	})
}

func TestValidateGivesTheSpecThatTheAPIServerStores(t *testing.T) {
	samples, _ := filepath.Glob(filepath.Join(cluster.Root, "config", "samples", "*.yaml"))
	valid, _ := filepath.Glob(filepath.Join("testdata", "valid", "*.yaml"))
	compared := 0
	for _, path := range slices.Concat(samples, valid) {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		objects, err := localcluster.DecodeYAML(string(text))
		if err != nil {
			t.Fatal(err)
		}
		var want, got []v1alpha1.McpResourceSpec
		for _, object := range objects {
			if object.GetKind() != "McpResource" {
				continue
			}
			var stored v1alpha1.McpResource
			if err := errors.Join(submit(t, object), runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &stored)); err != nil {
				t.Fatal(err)
			}
			want = append(want, stored.Spec)
		}
		set := offline(t, string(text))
		for _, resource := range set.Resources {
			got = append(got, resource.Spec)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %v\n-API server +validate:\n%s", path, set.Findings, diff)
		}
		compared += len(want)
	}
	if compared == 0 {
		t.Error("no McpResource was compared")
	}
}
