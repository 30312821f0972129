// Package platform finds what is wrong with the part of a cluster that all namespaces share: nodes, admission
// webhooks, APIServices and cluster DNS. It talks to no cluster.
//
// Every team may read its results, so they name only cluster-scoped objects and objects in kube-system.
package platform

import (
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
)

// The codes of the problems. They are public, and listed in docs/sources/problems.md. testdata/CODE.txt tests each.
const (
	NodeNotReady          report.Code = "NodeNotReady"
	NodeUnderPressure     report.Code = "NodeUnderPressure"
	NodeFaulty            report.Code = "NodeFaulty"
	NodeCordoned          report.Code = "NodeCordoned"
	WebhookUnavailable    report.Code = "WebhookUnavailable"
	APIServiceUnavailable report.Code = "APIServiceUnavailable"
	DNSUnavailable        report.Code = "DNSUnavailable"
	DNSDegraded           report.Code = "DNSDegraded"
)

// checks run in this order, which is also that of problems of the same severity.
var checks = []func(*State) []report.Problem{(*State).checkDNS, (*State).checkNodes, (*State).checkWebhooks, (*State).checkAPIServices}

const (
	// maxAlike is how many problems that differ only in their object are shown one by one.
	maxAlike = 3
	// maxNamed is how many objects a line names before it counts the rest.
	maxNamed = 8
	// maxEvidence is the most bytes of one line of evidence.
	maxEvidence = 400
)

// State is what is known of the platform at one time. Each list is sorted by name, and is empty if it could not be read.
type State struct {
	Now         time.Time
	Nodes       []*corev1.Node
	Webhooks    []*Configuration
	APIServices []*unstructured.Unstructured
	// Services and Deployments are those of kube-system. ServicesKnown tells none from unknown.
	Services      []*corev1.Service
	ServicesKnown bool
	Deployments   []*appsv1.Deployment
	// Backends has an entry for each Service that NeededBackends returns.
	Backends map[types.NamespacedName]Backend
	// Gaps are what could not be read.
	Gaps []report.Gap
}

// NeededBackends returns the Services on whose endpoints the checks depend, each once.
func (s *State) NeededBackends() (services []types.NamespacedName) {
	if dns := s.dnsService(); dns != nil {
		services = append(services, nameOf(dns))
	}
	for _, configuration := range s.Webhooks {
		for _, webhook := range configuration.Webhooks {
			if name, ok := serviceOf(webhook); ok {
				services = xslices.AppendNew(services, name)
			}
		}
	}
	return services
}

// Report runs the checks, and returns their redacted result and the number of redactions.
func (s *State) Report(redactor *redact.Redactor) (result *report.Report, redactions int) {
	result = &report.Report{Subject: report.Problems, Coverage: s.coverage()}
	for _, check := range checks {
		result.Problems = append(result.Problems, foldAlike(check(s))...)
	}
	report.SortProblems(result.Problems)

	// All text is redacted here, so that no check can forget it.
	clean := func(text *string) {
		redacted, count := redactor.Text(*text)
		*text, redactions = fit.Shorten(fit.OneLine(redacted), maxEvidence), redactions+count
	}
	for i := range result.Problems {
		problem := &result.Problems[i]
		clean(&problem.Object.Name)
		clean(&problem.Summary)
		for j := range problem.Evidence {
			clean(&problem.Evidence[j].Text)
		}
	}
	return result, redactions
}

func (s *State) coverage() report.Coverage {
	webhooks, gaps := s.webhookCoverage()
	checked := map[string]int{"node": len(s.Nodes), "APIService": len(s.APIServices), "webhook": webhooks}
	if dns := s.dnsService(); dns != nil && s.Backends[nameOf(dns)].Unknown == "" {
		checked["DNS Service"] = 1
	}
	maps.DeleteFunc(checked, func(_ string, n int) bool { return n == 0 })
	return report.Coverage{Platform: true, Checked: checked, Gaps: slices.Concat(s.Gaps, s.dnsGaps(), gaps)}
}

// foldAlike makes one problem of many that say the same, as when a zone fails or a pool is drained. It keeps
// the one that began first.
func foldAlike(problems []report.Problem) (folded []report.Problem) {
	for _, alike := range xslices.GroupBy(problems, func(p report.Problem) string { return string(p.Severity) + p.Object.Kind + p.Summary }) {
		if len(alike) <= maxAlike {
			folded = append(folded, alike...)
			continue
		}
		slices.SortStableFunc(alike, func(a, b report.Problem) int { return a.Since.Compare(b.Since) })
		first, names := alike[0], xslices.Map(alike[1:], func(other report.Problem) string { return other.Object.Name })
		first.Evidence = append(first.Evidence, fact("likewise %s: %s", report.Count(len(names), "other "+first.Object.Kind), report.List(names, maxNamed)))
		folded = append(folded, first)
	}
	return folded
}

func fact(format string, args ...any) report.Evidence {
	return report.Evidence{Text: fmt.Sprintf(format, args...)}
}

// describeCondition returns a text such as "Ready is False since T (KubeletNotReady)".
func describeCondition(kind, status, reason string, since time.Time) string {
	text := kind + " is " + status
	if !since.IsZero() {
		text += " since " + report.Time(since)
	}
	if reason != "" {
		text += " (" + reason + ")"
	}
	return text
}

func nameOf(service *corev1.Service) types.NamespacedName {
	return types.NamespacedName{Namespace: service.Namespace, Name: service.Name}
}

// identity keeps no labels or annotations.
func identity(object metav1.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: object.GetName(), Namespace: object.GetNamespace(), UID: object.GetUID(),
		ResourceVersion: object.GetResourceVersion(), CreationTimestamp: object.GetCreationTimestamp(),
	}
}
