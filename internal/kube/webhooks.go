package kube

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Webhooks returns those of a MutatingWebhookConfiguration or a ValidatingWebhookConfiguration in one form.
// It leaves out their URLs, which may hold a credential, and their CA bundles.
func Webhooks(configuration metav1.Object) (all []admissionv1.ValidatingWebhook) {
	switch from := configuration.(type) {
	case *admissionv1.ValidatingWebhookConfiguration:
		all = slices.Clone(from.Webhooks)
	case *admissionv1.MutatingWebhookConfiguration:
		for _, w := range from.Webhooks {
			all = append(all, admissionv1.ValidatingWebhook{
				Name: w.Name, ClientConfig: w.ClientConfig, Rules: w.Rules, FailurePolicy: w.FailurePolicy,
				NamespaceSelector: w.NamespaceSelector, ObjectSelector: w.ObjectSelector, MatchConditions: w.MatchConditions,
			})
		}
	}
	for i, w := range all {
		all[i].ClientConfig = admissionv1.WebhookClientConfig{Service: w.ClientConfig.Service}
	}
	return all
}

// Intercepts reports whether a webhook's rules match one of these kinds.
func Intercepts(webhook admissionv1.ValidatingWebhook, kinds ...Kind) bool {
	return slices.ContainsFunc(webhook.Rules, func(rule admissionv1.RuleWithOperations) bool {
		return slices.ContainsFunc(kinds, func(k Kind) bool {
			return sets.New(rule.APIGroups...).HasAny(k.Resource.Group, "*") && sets.New(rule.Resources...).HasAny(k.Resource.Resource, "*", "*/*")
		})
	})
}
