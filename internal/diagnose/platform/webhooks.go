package platform

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
)

// Configuration is a webhook configuration of either kind. Its Kind says which.
type Configuration = admissionv1.ValidatingWebhookConfiguration

// TrimWebhooks keeps what the checks read of a webhook configuration of some kind.
func TrimWebhooks(kind string, from metav1.Object) *Configuration {
	return &Configuration{TypeMeta: metav1.TypeMeta{Kind: kind}, ObjectMeta: identity(from), Webhooks: kube.Webhooks(from)}
}

// checkWebhooks gives a configuration at most one problem. It quotes neither the webhooks' names nor their
// selectors, which often hold the name of a namespace.
func (s *State) checkWebhooks() (problems []report.Problem) {
	for _, configuration := range s.Webhooks {
		problem := report.Problem{Code: WebhookUnavailable, Object: report.Object{Kind: configuration.Kind, Name: configuration.Name}}
		var down []admissionv1.ValidatingWebhook
		for _, webhook := range configuration.Webhooks {
			name, ok := serviceOf(webhook)
			if !ok || len(webhook.Rules) == 0 || !s.Backends[name].isDown() {
				continue
			}
			problem.Evidence = xslices.AppendNew(problem.Evidence, describeBackend(name, s.Backends[name]))
			if severity := severityOf(webhook); severity.Rank() > problem.Severity.Rank() {
				problem.Severity = severity
			}
			down = append(down, webhook)
		}
		if down == nil {
			continue
		}
		problem.Summary = "has no backend, so the API server skips it (failurePolicy Ignore)"
		if refusing := slices.DeleteFunc(slices.Clone(down), isIgnored); len(refusing) > 0 {
			problem.Summary, down = "has no backend, so the API server refuses the requests that it matches", refusing
		}
		problem.Evidence = append(problem.Evidence, describeMatches(down))
		problems = append(problems, problem)
	}
	return problems
}

// severityOf is Critical only for a webhook that stops workloads in namespaces that did not ask for it.
func severityOf(webhook admissionv1.ValidatingWebhook) report.Severity {
	switch {
	case isIgnored(webhook):
		return report.Notice
	case kube.Intercepts(webhook, kube.Pod, kube.Deployment, kube.ReplicaSet) && !isOptIn(webhook.NamespaceSelector) && !isOptIn(webhook.ObjectSelector):
		return report.Critical
	}
	return report.Warning
}

func isIgnored(webhook admissionv1.ValidatingWebhook) bool {
	return ptr.Deref(webhook.FailurePolicy, admissionv1.Fail) == admissionv1.Ignore
}

// isOptIn reports whether a selector needs some label, and does not merely exempt those that have one.
func isOptIn(selector *metav1.LabelSelector) bool {
	return selector != nil && (len(selector.MatchLabels) > 0 || slices.ContainsFunc(selector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool {
		return r.Operator == metav1.LabelSelectorOpIn || r.Operator == metav1.LabelSelectorOpExists
	}))
}

func describeMatches(webhooks []admissionv1.ValidatingWebhook) report.Evidence {
	operations, resources, confined := sets.New[string](), sets.New[string](), true
	for _, webhook := range webhooks {
		confined = confined && (isOptIn(webhook.NamespaceSelector) || isOptIn(webhook.ObjectSelector) || len(webhook.MatchConditions) > 0)
		for _, rule := range webhook.Rules {
			for _, operation := range rule.Operations {
				operations.Insert(string(operation))
			}
			for _, group := range rule.APIGroups {
				for _, resource := range rule.Resources {
					resources.Insert(strings.TrimSuffix(resource+"."+group, "."))
				}
			}
		}
	}
	line := fact("it matches %s of %s", strings.Join(sets.List(operations), ", "), report.List(sets.List(resources), maxNamed))
	if confined {
		line.Text += ", but only in the namespaces or for the objects that it selects"
	}
	return line
}

// describeBackend names a Service only if it is in kube-system. Any other may be a tenant's.
func describeBackend(name types.NamespacedName, backend Backend) report.Evidence {
	service := "its Service, which is outside kube-system,"
	if name.Namespace == metav1.NamespaceSystem {
		service = "its Service " + name.String()
	}
	if backend.Missing {
		return fact("%s does not exist", service)
	}
	return fact("%s has no ready endpoints", service)
}

// webhookCoverage counts the webhooks whose backends were checked, and says why the others were not.
func (s *State) webhookCoverage() (checked int, gaps []report.Gap) {
	outside, unknown := 0, map[string]int{}
	for _, configuration := range s.Webhooks {
		for _, webhook := range configuration.Webhooks {
			switch name, ok := serviceOf(webhook); {
			case !ok || s.Backends[name].External:
				outside++
			case s.Backends[name].Unknown != "":
				unknown[s.Backends[name].Unknown]++
			default:
				checked++
			}
		}
	}
	if outside > 0 {
		gaps = append(gaps, report.Gap{Reason: report.NotChecked, What: report.Count(outside, "webhook") + " with a URL or an ExternalName Service"})
	}
	for _, why := range sets.List(sets.KeySet(unknown)) {
		gaps = append(gaps, report.Gap{Reason: report.Unreadable, What: "the endpoints of " + report.Count(unknown[why], "webhook"), Detail: why})
	}
	return checked, gaps
}

func serviceOf(webhook admissionv1.ValidatingWebhook) (types.NamespacedName, bool) {
	service := webhook.ClientConfig.Service
	if service == nil {
		return types.NamespacedName{}, false
	}
	return types.NamespacedName{Namespace: service.Namespace, Name: service.Name}, true
}
