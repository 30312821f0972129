package platform

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
)

// TrimAPIService keeps what the checks read of an APIService.
func TrimAPIService(from *unstructured.Unstructured) *unstructured.Unstructured {
	trimmed := &unstructured.Unstructured{Object: map[string]any{"status": from.Object["status"]}}
	trimmed.SetName(from.GetName())
	trimmed.SetUID(from.GetUID())
	trimmed.SetResourceVersion(from.GetResourceVersion())
	return trimmed
}

// checkAPIServices relies on the API server's own probes. It leaves out their messages, which name the
// backend's Service, namespace and address.
func (s *State) checkAPIServices() (problems []report.Problem) {
	for _, object := range s.APIServices {
		var service struct {
			Status struct {
				Conditions []metav1.Condition `json:"conditions"`
			} `json:"status"`
		}
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &service) // The API server has validated it.
		available := meta.FindStatusCondition(service.Status.Conditions, "Available")
		if available == nil || available.Status == metav1.ConditionTrue {
			continue
		}
		problem := report.Problem{
			Code: APIServiceUnavailable, Severity: report.Warning, Since: available.LastTransitionTime.Time,
			Object:  report.Object{Kind: kube.APIService.Name, Name: object.GetName()},
			Summary: "is unavailable, so requests for its API fail",
			Evidence: []report.Evidence{
				{Text: describeCondition(available.Type, string(available.Status), available.Reason, available.LastTransitionTime.Time)},
			},
		}
		if strings.HasSuffix(object.GetName(), ".metrics.k8s.io") {
			problem.Evidence = append(problem.Evidence, fact("HorizontalPodAutoscalers that use these metrics cannot scale"))
		}
		problems = append(problems, problem)
	}
	return problems
}
