package platform

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/testing/golden"
)

var codes = []report.Code{NodeNotReady, NodeUnderPressure, NodeFaulty, NodeCordoned, WebhookUnavailable, APIServiceUnavailable, DNSUnavailable, DNSDegraded}

func decode[T any](t *testing.T, manifest string) *T {
	t.Helper()
	object := new(T)
	if err := yaml.Unmarshal([]byte(manifest), object); err != nil {
		t.Fatalf("%v in %s", err, manifest)
	}
	return object
}

// stateOf takes a manifest on each line. A Service outside kube-system exists only for its backend.
func stateOf(t *testing.T, manifests string) *State {
	state := &State{Now: time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC), ServicesKnown: true, Backends: map[types.NamespacedName]Backend{}}
	for manifest := range strings.Lines(manifests) {
		switch object := decode[unstructured.Unstructured](t, manifest); object.GetKind() {
		case "Node":
			state.Nodes = append(state.Nodes, TrimNode(decode[corev1.Node](t, manifest)))
		case "ValidatingWebhookConfiguration":
			state.Webhooks = append(state.Webhooks, TrimWebhooks(object.GetKind(), decode[admissionv1.ValidatingWebhookConfiguration](t, manifest)))
		case "MutatingWebhookConfiguration":
			state.Webhooks = append(state.Webhooks, TrimWebhooks(object.GetKind(), decode[admissionv1.MutatingWebhookConfiguration](t, manifest)))
		case "APIService":
			state.APIServices = append(state.APIServices, TrimAPIService(object))
		case "Deployment":
			state.Deployments = append(state.Deployments, TrimDeployment(decode[appsv1.Deployment](t, manifest)))
		case "Service":
			service := TrimService(decode[corev1.Service](t, manifest))
			if state.Backends[nameOf(service)] = (Backend{}); service.Namespace == "kube-system" {
				state.Services = append(state.Services, service)
			}
		case "EndpointSlice": // It is named after its Service, and follows it.
			state.Backends[types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}] = CountEndpoints(
				[]discoveryv1.EndpointSlice{*decode[discoveryv1.EndpointSlice](t, manifest)})
		default:
			t.Fatalf("unknown kind in %s", manifest)
		}
	}
	for _, name := range state.NeededBackends() {
		if _, exists := state.Backends[name]; !exists {
			state.Backends[name] = Backend{Missing: true}
		}
	}
	return state
}

func reportOf(t *testing.T, state *State) *report.Report {
	redactor, err := redact.New(true, nil)
	if err != nil {
		t.Fatal(err)
	}
	result, _ := state.Report(redactor)
	return result
}

// A file of testdata has cases: "=== title", manifests, "-->" and the answer. No answer may name a tenant.
func TestEachCheck(t *testing.T) {
	docs, err := os.ReadFile("../../../docs/sources/problems.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, code := range codes {
		t.Run(string(code), func(t *testing.T) {
			path := filepath.Join("testdata", string(code)+".txt")
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			var got strings.Builder
			found := false
			for _, text := range strings.Split(string(data), "=== ")[1:] {
				question, _, _ := strings.Cut(text, "-->\n")
				_, manifests, _ := strings.Cut(question, "\n")
				result := reportOf(t, stateOf(t, manifests))
				found = found || slices.ContainsFunc(result.Problems, func(p report.Problem) bool { return p.Code == code })
				if fmt.Fprintf(&got, "=== %s-->\n%s\n", question, result.Text()); strings.Contains(result.Text(), "tenant") {
					t.Errorf("a tenant is named:\n%s", result.Text())
				}
			}
			golden.Check(t, path, strings.TrimSuffix(got.String(), "\n"))
			if !found || !strings.Contains(string(docs), "`"+string(code)+"`") {
				t.Errorf("%s needs a case that gives it, and a row in docs/sources/problems.md", code)
			}
		})
	}
}

func TestALargeClusterTakesAFewLines(t *testing.T) {
	for status, most := range map[string]int{"True": 3, "Unknown": 6} {
		var manifests strings.Builder
		for i := range 1000 {
			fmt.Fprintf(&manifests, "{kind: Node, metadata: {name: node-%d}, status: {conditions: [{type: Ready, status: %q}]}}\n", i, status)
		}
		if text := reportOf(t, stateOf(t, manifests.String())).Text(); strings.Count(text, "\n") > most || len(text) > 500 {
			t.Errorf("with Ready %s:\n%s", status, text)
		}
	}
}

func TestUnknownEndpointsAreNeitherAProblemNorAnAllClear(t *testing.T) {
	state := stateOf(t, `{kind: Service, metadata: {name: kube-dns, namespace: kube-system}}
{kind: ValidatingWebhookConfiguration, metadata: {name: a}, webhooks: [{clientConfig: {service: {namespace: b, name: c}}, rules: [{}]}]}`)
	for name := range state.Backends {
		state.Backends[name] = Backend{Unknown: "no answer"}
	}
	if result := reportOf(t, state); len(result.Problems) > 0 || len(result.Coverage.Gaps) != 2 || result.Coverage.Complete() || len(result.Coverage.Checked) > 0 {
		t.Error(result.Text())
	}
}
