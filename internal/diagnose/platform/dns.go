package platform

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
)

// dnsLabel and dnsNames are how Kubernetes distributions and CoreDNS's chart mark cluster DNS.
const dnsLabel = "k8s-app"

var dnsNames = []string{"kube-dns", "coredns"}

// TrimService keeps what the checks read of a Service.
func TrimService(from *corev1.Service) *corev1.Service {
	trimmed := &corev1.Service{ObjectMeta: identity(from), Spec: corev1.ServiceSpec{Selector: from.Spec.Selector, Ports: from.Spec.Ports}}
	trimmed.Labels = from.Labels
	return trimmed
}

// TrimDeployment keeps what the checks read of a Deployment.
func TrimDeployment(from *appsv1.Deployment) *appsv1.Deployment {
	trimmed := &appsv1.Deployment{ObjectMeta: identity(from)}
	trimmed.Spec.Replicas, trimmed.Spec.Template.Labels, trimmed.Status.ReadyReplicas = from.Spec.Replicas, from.Spec.Template.Labels, from.Status.ReadyReplicas
	return trimmed
}

// dnsService returns nil if kube-system has none. NodeLocal DNSCache adds a second one with the same label,
// so the usual names come first.
func (s *State) dnsService() *corev1.Service {
	usual, _ := xslices.Find(s.Services, func(service *corev1.Service) bool { return service.Name == dnsNames[0] })
	marked, _ := xslices.Find(s.Services, func(service *corev1.Service) bool {
		return (slices.Contains(dnsNames, service.Name) || slices.Contains(dnsNames, service.Labels[dnsLabel])) &&
			slices.ContainsFunc(service.Spec.Ports, func(port corev1.ServicePort) bool { return port.Port == 53 })
	})
	return cmp.Or(usual, marked)
}

// dnsDeployments are those that the Service selects, and those that are marked as cluster DNS.
func (s *State) dnsDeployments(service *corev1.Service) (selected, marked []*appsv1.Deployment) {
	for _, deployment := range s.Deployments {
		podLabels := labels.Set(deployment.Spec.Template.Labels)
		if service != nil && len(service.Spec.Selector) > 0 && labels.SelectorFromSet(service.Spec.Selector).Matches(podLabels) {
			selected = append(selected, deployment)
		} else if slices.Contains(dnsNames, podLabels[dnsLabel]) {
			marked = append(marked, deployment)
		}
	}
	return selected, marked
}

func (s *State) checkDNS() []report.Problem {
	service := s.dnsService()
	selected, marked := s.dnsDeployments(service)
	problem := report.Problem{
		Code: DNSUnavailable, Severity: report.Critical,
		Object: report.Object{Namespace: metav1.NamespaceSystem, Kind: kube.Service.Name, Name: dnsNames[0]},
	}
	if service == nil {
		if !s.ServicesKnown || len(marked) == 0 {
			return nil
		}
		problem.Summary = "(cluster DNS) does not exist, so pods cannot resolve names"
		return []report.Problem{problem}
	}

	problem.Object.Name = service.Name
	var ready, wanted int32
	for _, deployment := range selected {
		ready, wanted = ready+deployment.Status.ReadyReplicas, wanted+ptr.Deref(deployment.Spec.Replicas, 1)
		problem.Evidence = append(problem.Evidence, describeDeployment(deployment))
	}
	switch backend := s.Backends[nameOf(service)]; {
	case backend.isDown(), backend.Unknown != "" && len(selected) > 0 && ready == 0:
		problem.Summary = "(cluster DNS) has no ready endpoints, so pods cannot resolve names"
		if len(selected) == 0 && len(marked) > 0 {
			problem.Evidence = append(problem.Evidence, fact("its selector does not match the pods of Deployment %s", marked[0].Name))
		}
	case ready < wanted, len(selected) == 0 && backend.NotReady > 0:
		problem.Code, problem.Severity, problem.Summary = DNSDegraded, report.Warning, "(cluster DNS) has fewer ready pods than it should"
		if len(selected) == 0 {
			problem.Evidence = append(problem.Evidence, fact("%d of %s are ready", backend.Ready, report.Count(backend.Ready+backend.NotReady, "endpoint")))
		}
	default:
		return nil
	}
	return []report.Problem{problem}
}

func describeDeployment(deployment *appsv1.Deployment) report.Evidence {
	state := "is scaled to zero"
	if wanted := ptr.Deref(deployment.Spec.Replicas, 1); wanted > 0 {
		state = fmt.Sprintf("has %d of %s ready", deployment.Status.ReadyReplicas, report.Count(wanted, "pod"))
	}
	return fact("Deployment %s %s", deployment.Name, state)
}

func (s *State) dnsGaps() []report.Gap {
	service := s.dnsService()
	switch _, marked := s.dnsDeployments(service); {
	case service == nil && s.ServicesKnown && len(marked) == 0:
		return []report.Gap{{Reason: report.NotChecked, What: "cluster DNS", Detail: "kube-system has no Service kube-dns or coredns"}}
	case service != nil && s.Backends[nameOf(service)].Unknown != "":
		return []report.Gap{{Reason: report.Unreadable, What: "the endpoints of cluster DNS", Detail: s.Backends[nameOf(service)].Unknown}}
	}
	return nil
}
