package symptoms

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/internal/diagnose/dependencies"
	"github.com/mcpres/mcpres/internal/diagnose/logdigest"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/report"
)

// The shop was installed at noon. A fault begins ten minutes later, and is looked at after two more.
var (
	noon  = time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)
	broke = noon.Add(10 * time.Minute)
	now   = broke.Add(2 * time.Minute)
)

// shop is edge -> storefront -> cart -> sessions, with catalog and payments beside cart.
type shop struct {
	dependencies.Topology

	env     map[string][]corev1.EnvVar
	runs    map[string]*Run
	changes []report.Change
}

func newShop() *shop {
	s := &shop{env: map[string][]corev1.EnvVar{}, runs: map[string]*Run{}, Topology: dependencies.Topology{
		Namespace: "shop", KnowsServices: true, Objects: map[dependencies.Key]dependencies.Object{},
		Similar: func(a, b string) bool { return strings.HasPrefix(b, a) },
	}}
	s.add("cart", 2, 8080, "REDIS_ADDR=sessions:6379")
	s.add("catalog", 3, 8080)
	s.add("edge", 1, 80, "UPSTREAM=http://storefront:8080")
	s.add("sessions", 1, 6379)
	s.add("storefront", 1, 8080, "CART_URL=http://cart:8080", "CATALOG_URL=http://catalog:8080", "LEDGER_URL=http://ledger.payments:8080")
	s.workload("cart").Uses = []dependencies.Key{{Kind: "Secret", Name: "logins"}}
	s.workload("sessions").Uses = s.workload("cart").Uses
	s.log("catalog", noon.Add(time.Second), now, 5*time.Second, `ERROR could not export spans: dial tcp: lookup otel-collector on 10.96.0.10:53: no such host`)
	s.log("sessions", noon, noon.Add(time.Second), time.Second, `1:M 02 Jan 2026 12:00:00.000 * Ready to accept connections tcp`)
	return s
}

func (s *shop) add(name string, replicas int, port int32, env ...string) {
	w := &dependencies.Workload{Key: dependencies.Key{Kind: "Deployment", Name: name}, Created: noon, Labels: map[string]string{"app": name}, Ready: replicas}
	for i := range replicas {
		w.Pods = append(w.Pods, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("%s-%d", name, i)}, Spec: corev1.PodSpec{NodeName: fmt.Sprint("node-", i)}})
	}
	s.Workloads = append(s.Workloads, w)
	s.Services = append(s.Services, &dependencies.Service{
		Name: name, Backends: []*dependencies.Workload{w}, Pods: replicas, Ready: replicas, Targets: map[int32]dependencies.Port{port: {Number: port}},
		Spec: &corev1.ServiceSpec{Selector: w.Labels, ClusterIP: fmt.Sprint("10.96.1.", len(s.Services)), Ports: []corev1.ServicePort{{Port: port}}},
	})
	s.setEnv(name, env...)
	s.replacePods(name, noon)
}

func (s *shop) setEnv(name string, env ...string) {
	s.env[name] = nil
	for _, pair := range env {
		key, value, _ := strings.Cut(pair, "=")
		s.env[name] = append(s.env[name], corev1.EnvVar{Name: key, Value: value})
	}
}

func (s *shop) workload(name string) *dependencies.Workload {
	return s.Workloads[slices.IndexFunc(s.Workloads, func(w *dependencies.Workload) bool { return w.Name == name })]
}

// replacePods gives a workload new pods, with empty logs.
func (s *shop) replacePods(name string, at time.Time) {
	for _, pod := range s.workload(name).Pods {
		pod.CreationTimestamp = metav1.NewTime(at)
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app", Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: pod.CreationTimestamp}}}}
		s.runs[pod.Name] = &Run{Pod: pod.Name, Container: "app", Started: at}
	}
}

// log writes a line at every interval to the pods whose names begin so. § stands for a digit that varies.
func (s *shop) log(pods string, from, to time.Time, every time.Duration, text string) {
	for name, run := range s.runs {
		for i, at := 0, from; at.Before(to) && strings.HasPrefix(name, pods); i, at = i+1, at.Add(every) {
			if !at.Before(run.Started) {
				run.Lines = append(run.Lines, logdigest.Line{At: at, Text: strings.ReplaceAll(text, "§", fmt.Sprint(i%7+1))})
			}
		}
	}
}

const (
	ok       = `{"level":"info","msg":"request","path":"/buy","status":200,"duration_ms":1§}`
	slowOK   = `{"level":"info","msg":"request","path":"/buy","status":200,"duration_ms":91§}`
	nginxOK  = `10.0.0.§ - - [02/Jan/2026:12:00:00 +0000] "GET /buy HTTP/1.1" 200 612 "-" "curl/8"`
	nginx502 = `10.0.0.§ - - [02/Jan/2026:12:00:00 +0000] "GET /buy HTTP/1.1" 502 157 "http://www.example.com/" "curl/8"`
)

func failed(cause string) string {
	return fmt.Sprintf(`{"level":"error","msg":"request","path":"/buy","status":500,"duration_ms":§,"error":%q}`, cause)
}

// serve writes the requests of every workload that serves some. during has what some pods log from the start of the fault to end.
func (s *shop) serve(end time.Time, during map[string]string) {
	for name := range s.runs {
		usual := ok
		if strings.HasPrefix(name, "edge") {
			usual = nginxOK
		} else if strings.HasPrefix(name, "sessions") {
			continue
		}
		fault := usual
		for pods, text := range during {
			if strings.HasPrefix(name, pods) {
				fault = text
			}
		}
		s.log(name, noon, broke, time.Second, usual)
		s.log(name, broke, end, time.Second, fault)
		s.log(name, end, now, time.Second, usual)
	}
}

func (s *shop) change(at time.Time, kind, name string, action report.Action, fields ...report.FieldChange) {
	s.changes = slices.Insert(s.changes, 0, report.Change{Time: at, Object: report.Object{Kind: kind, Name: name}, Action: action, Fields: fields})
}

func edit(path, from, to string) report.FieldChange {
	return report.FieldChange{Path: path, Op: report.FieldChanged, Old: from, New: to}
}

func (s *shop) input() Input {
	redactor, _ := redact.New(true, nil)
	in := Input{
		Now: now, Topology: &s.Topology, Logs: map[dependencies.Key][]Log{}, Changes: func() []report.Change { return s.changes },
		URIOf:  func(key dependencies.Key) string { return "workload://shop/deployment/" + key.Name },
		Roles:  func(name string) []string { return []string{"no RoleBinding names ServiceAccount " + name} },
		Redact: func(text string) string { text, _ = redactor.Text(text); return text },
	}
	for _, w := range s.Workloads {
		config, _ := dependencies.ReadPod(&corev1.PodSpec{Containers: []corev1.Container{{Env: s.env[w.Name]}}}, nil)
		s.Configure(w, config, nil, redactor)
		for _, pod := range w.Pods {
			run := s.runs[pod.Name]
			slices.SortStableFunc(run.Lines, func(a, b logdigest.Line) int { return a.At.Compare(b.At) })
			in.Logs[w.Key] = append(in.Logs[w.Key], Observe(*run, now))
		}
	}
	return in
}

func text(problems ...report.Problem) string {
	var out strings.Builder
	for _, p := range problems {
		fmt.Fprintf(&out, "(%s) %s", p.Code, p.Text(""))
		for _, fact := range p.Evidence {
			if fact.Dependency != nil {
				fmt.Fprintf(&out, "  (to follow: %+v)\n", *fact.Dependency)
			}
		}
	}
	return out.String()
}
