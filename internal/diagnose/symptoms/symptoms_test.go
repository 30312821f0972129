package symptoms

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/internal/diagnose/dependencies"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/testing/golden"
)

const second = time.Second

func throughStorefront(cause string) map[string]string {
	return map[string]string{"edge": nginx502, "storefront": failed(cause)}
}

func wrongPassword(s *shop) {
	s.change(broke.Add(-5*second), "Secret", "logins", report.Edited, edit("REDIS_PASSWORD", "", ""))
	s.replacePods("sessions", broke)
	during := throughStorefront("cart returned 500")
	during["cart"] = failed("redis: WRONGPASS invalid username-password pair")
	s.serve(now, during)
}

func scaleToZero(s *shop, name string) {
	w, service := s.workload(name), s.Service(name)
	w.Pods, w.Ready, w.ScaledToZero, service.Pods, service.Ready = nil, 0, true, 0, 0
	s.change(broke.Add(-second), "Deployment", name, report.Edited, edit("replicas", "2", "0"))
}

func restartContainer(s *shop, name string, at time.Time, lastWords string) {
	s.log(name, at.Add(-second), at, second, lastWords)
	pod := s.workload(name).Pods[0]
	run, status := s.runs[pod.Name], &pod.Status.ContainerStatuses[0]
	run.Previous, run.Lines, run.Started = run.Lines, nil, at.Add(5*second)
	status.State.Running.StartedAt = metav1.NewTime(run.Started)
	status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error", FinishedAt: metav1.NewTime(at)}
}

// keepEnd makes every log too long to reach back to the onset.
func keepEnd(s *shop, oldest bool) {
	s.input()
	for _, run := range s.runs {
		if cut := index(run.Lines, now.Add(-time.Minute)); cut > 200 {
			if run.Partial = oldest; oldest {
				run.Oldest = run.Lines[:100]
			}
			run.Lines = run.Lines[cut:]
		}
	}
}

// Each case names the workloads that are to raise an alarm. -update cannot change that.
var cases = []struct {
	title, alarms string
	seed          func(*shop)
}{
	{"nothing is wrong", "", func(s *shop) { s.serve(now, nil) }},
	{"a harmless rollout of the workload with the chronic error", "", func(s *shop) {
		s.change(broke.Add(-3*second), "Deployment", "catalog", report.Edited, edit("containers[app].image", "catalog:1", "catalog:2"))
		s.replacePods("catalog", broke)
		s.log("catalog", broke, now, 5*second, "ERROR could not export spans: context deadline exceeded")
		s.serve(now, nil)
	}},
	{"long logs with nothing wrong", "", func(s *shop) { s.serve(now, nil); keepEnd(s, true) }},
	{"rotated logs with nothing wrong", "", func(s *shop) { s.serve(now, nil); keepEnd(s, false) }},
	{"one request in a hundred has always failed", "", func(s *shop) {
		s.serve(now, nil)
		s.log("cart", noon.Add(3*second), now, 100*second, failed("item not in stock"))
	}},
	{"traffic began late, with a harmless error for each request", "", func(s *shop) {
		s.log("cart", noon, noon.Add(2*second), second/10, "INFO loading module §")
		s.log("cart", broke, now, second, ok)
		s.log("cart", broke, now, second, "ERROR cache miss for item §")
	}},
	{"a password was rotated for the server but not its client", "cart", wrongPassword},
	{"the same, with logs that are too long to reach back", "cart", func(s *shop) { wrongPassword(s); keepEnd(s, true) }},
	{"the same, with logs that have been rotated", "cart", func(s *shop) { wrongPassword(s); keepEnd(s, false) }},
	{"the same, where the server's container was restarted", "cart", func(s *shop) {
		wrongPassword(s)
		restartContainer(s, "sessions", broke.Add(-4*second), "")
	}},
	{"the same, after an earlier outage", "cart", func(s *shop) {
		wrongPassword(s)
		s.log("edge", noon.Add(3*time.Minute), noon.Add(4*time.Minute), second, nginx502)
		s.log("storefront", noon.Add(3*time.Minute), noon.Add(4*time.Minute), second, failed("cart returned 500"))
	}},
	{"a rollout set a timeout too low", "storefront", func(s *shop) {
		s.change(broke.Add(-4*time.Minute), "Deployment", "cart", report.Edited, edit("metadata.annotations.owner", "a", "b"))
		s.change(broke.Add(-time.Minute), "ConfigMap", "banner", report.Edited, edit("text", "a", "b"))
		s.change(broke.Add(-3*second), "Deployment", "storefront", report.Edited, edit("containers[app].env[TIMEOUT]", "2s", "2ms"))
		s.replacePods("storefront", broke)
		s.serve(now, throughStorefront(`Get "http://catalog:8080/items": context deadline exceeded`))
	}},
	{"a rollout set a wrong Service name", "storefront", func(s *shop) {
		s.setEnv("storefront", "CART_URL=http://carts:8080")
		s.replacePods("storefront", broke)
		s.serve(now, throughStorefront(`Get "http://carts:8080/": dial tcp: lookup carts on 10.96.0.10:53: no such host`))
	}},
	{"the same, where the requests succeed without that Service", "storefront", func(s *shop) {
		s.setEnv("storefront", "CART_URL=http://carts:8080")
		s.replacePods("storefront", broke)
		s.serve(now, nil)
		s.log("storefront", broke, now, 4*second, `ERROR showing no cart: lookup carts: no such host`)
	}},
	{"a rollout made every request a 404", "edge", func(s *shop) {
		s.replacePods("edge", broke)
		s.serve(now, map[string]string{"edge": strings.Replace(nginx502, "502", "404", 1)})
	}},
	{"a rollout broke a worker that serves no requests", "mailer", func(s *shop) {
		s.add("mailer", 1, 9090)
		s.replacePods("mailer", broke)
		s.log("mailer", broke, now, second, "ERROR template welcome.html not found")
	}},
	{"a dependency is scaled to zero, and errors name only its address", "cart", func(s *shop) {
		s.serve(now, throughStorefront("dial tcp 10.96.1.0:8080: connect: connection refused"))
		scaleToZero(s, "cart")
	}},
	{"a dependency in another namespace refuses", "storefront", func(s *shop) {
		s.serve(now, throughStorefront(`Post "http://ledger.payments:8080/pay": dial tcp 10.96.7.7:8080: connect: connection refused`))
	}},
	{"one replica of three is bad", "catalog", func(s *shop) {
		s.serve(now, map[string]string{"catalog-1": failed("open /data/index: input/output error")})
		s.log("storefront", broke, now, 3*second, failed("catalog returned 500"))
	}},
	{"a reload came just before the errors", "edge", func(s *shop) {
		s.serve(now, map[string]string{"edge": nginx502})
		s.log("edge", broke.Add(-2*second), broke.Add(-second), second, "2026/01/02 12:09:58 [notice] 1#1: signal 1 (SIGHUP) received, reconfiguring")
		s.log("edge", broke, now, second, `2026/01/02 12:10:00 [error] 7#7: *§ connect() failed (111: Connection refused) while connecting to upstream, `+
			`client: 10.0.0.§, server: _, request: "GET /buy HTTP/1.1", upstream: "http://10.96.1.4:8081/buy", host: "edge"`)
	}},
	{"a NetworkPolicy cuts off a dependency, and no log shows it", "cart", func(s *shop) {
		s.serve(now, nil)
		s.Policies = []dependencies.Policy{{Name: "lockdown", Spec: &networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: map[string]string{"app": "sessions"}}, PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
		}}}
		s.Objects[dependencies.Key{Kind: "NetworkPolicy", Name: "lockdown"}] = dependencies.Object{Object: &metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(broke)}, Written: broke}
	}},
	{"a RoleBinding was deleted", "cart", func(s *shop) {
		s.serve(now, nil)
		s.change(broke.Add(-second), "RoleBinding", "cart-flags", report.Deleted)
		s.log("cart", broke, now, 5*second, `E0102 12:10:00.000000 1 flags.go:40] configmaps "flags" is forbidden: User "system:serviceaccount:shop:default" cannot get resource "configmaps"`)
	}},
	{"a name does not resolve although its Service exists", "storefront", func(s *shop) {
		s.serve(now, throughStorefront(`Get "http://catalog:8080/": dial tcp: lookup catalog on 10.96.0.10:53: no such host`))
	}},
	{"a dependency has become slow", "catalog", func(s *shop) { s.serve(now, map[string]string{"catalog": slowOK, "storefront": slowOK}) }},
	{"a rollout made a dependency slow", "catalog", func(s *shop) {
		s.change(broke.Add(-3*second), "Deployment", "catalog", report.Edited, edit("containers[app].image", "catalog:1", "catalog:2"))
		s.replacePods("catalog", broke)
		s.serve(now, map[string]string{"catalog": slowOK, "storefront": slowOK})
	}},
	{"the same, where it has a chronic error too", "catalog", func(s *shop) {
		s.replacePods("catalog", broke)
		s.log("catalog", broke, now, 5*second, "ERROR could not export spans: queue is full")
		s.serve(now, map[string]string{"catalog": slowOK, "storefront": slowOK})
	}},
	{"the same, where only the first caller's log shows the shift", "catalog", func(s *shop) {
		s.replacePods("catalog", broke)
		s.replacePods("storefront", broke)
		s.serve(now, map[string]string{"catalog": slowOK, "storefront": slowOK, "edge": slowOK})
		s.runs["edge-0"].Lines = s.runs["edge-0"].Lines[index(s.runs["edge-0"].Lines, broke):]
		s.log("edge", noon, broke, second, ok)
	}},
	{"one new replica is slow", "catalog", func(s *shop) {
		s.replacePods("catalog", broke)
		s.serve(now, map[string]string{"catalog-2": slowOK})
	}},
	{"two faults at once", "cart catalog", func(s *shop) {
		s.serve(now, map[string]string{"cart": failed("out of connections"), "catalog": failed("index is corrupt"), "storefront": failed("a backend failed"), "edge": nginx502})
	}},
	{"a restart has recovered", "", func(s *shop) {
		restartContainer(s, "sessions", broke, "1:M 02 Jan 2026 12:09:59.000 # Fatal error: out of file descriptors")
		during := throughStorefront("cart returned 500")
		during["cart"] = failed("dial tcp 10.96.1.3:6379: connect: connection refused")
		s.serve(broke.Add(10*second), during)
	}},
	{"the same, after an earlier outage with another cause", "", func(s *shop) {
		restartContainer(s, "sessions", broke, "")
		during := throughStorefront("cart returned 500")
		during["cart"] = failed("dial tcp 10.96.1.3:6379: connect: connection refused")
		s.serve(broke.Add(10*second), during)
		s.log("storefront", broke.Add(-time.Minute), broke.Add(-40*second), second, failed(`Get "http://catalog:8080/": context deadline exceeded`))
	}},
	{"health checks succeed while every request fails, after a slow installation", "cart", func(s *shop) {
		s.serve(now, map[string]string{"cart": failed("out of connections")})
		s.log("cart", noon, now, second/2, strings.Replace(ok, "/buy", "/healthz", 1))
		for i, name := range []string{"storefront", "edge"} {
			at := noon.Add(time.Duration(i+1) * 20 * second)
			s.Objects[dependencies.Key{Kind: "Deployment", Name: name}] = dependencies.Object{Object: &metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(at)}, Written: at}
		}
	}},
	{"one health check in a hundred has always failed", "", func(s *shop) {
		s.log("cart", noon, now, second, strings.Replace(ok, "/buy", "/healthz", 1))
		s.log("cart", noon.Add(3*second), now, 100*second, strings.Replace(failed("the cache is cold"), "/buy", "/healthz", 1))
	}},
	{"a ConfigMap that is read from the API server was deleted", "cart", func(s *shop) {
		s.change(broke.Add(-second), "ConfigMap", "flags", report.Deleted)
		s.change(broke.Add(-second), "ConfigMap", "flags-old", report.Deleted)
		s.serve(now, map[string]string{"cart": failed(`configmaps "flags" not found`)})
	}},
	{"a dependency hangs", "storefront", func(s *shop) {
		s.serve(now, throughStorefront(`Get "http://cart:8080/": context deadline exceeded`))
		for _, run := range []*Run{s.runs["cart-0"], s.runs["cart-1"]} {
			run.Lines = run.Lines[:index(run.Lines, broke)]
		}
	}},
	{"errors stopped because the container crashed", "", func(s *shop) {
		s.log("sessions", broke.Add(-10*second), broke, second, "ERROR cannot write the append-only file")
		restartContainer(s, "sessions", broke, "FATAL the volume is read-only")
		w, run := s.workload("sessions"), s.runs["sessions-0"]
		status := &w.Pods[0].Status.ContainerStatuses[0]
		w.Ready, status.Ready, status.State, run.Lines, run.Previous, run.Started = 0, false, corev1.ContainerState{}, run.Previous, nil, noon
	}},
	{"a restart that nobody noticed", "", func(s *shop) {
		restartContainer(s, "sessions", broke, "1:M 02 Jan 2026 12:09:59.000 # Fatal error: out of file descriptors")
		s.serve(now, nil)
	}},
	{"a Service that nobody calls now is missing", "", func(s *shop) {
		s.setEnv("cart", "REDIS_ADDR=sessions:6379", "COUPONS_URL=http://coupons")
		s.serve(now, nil)
	}},
}

func TestProblems(t *testing.T) {
	var all strings.Builder
	for _, c := range cases {
		s := newShop()
		c.seed(s)
		problems, _ := Problems(s.input())
		var alarms []string
		for _, p := range problems {
			if p.Severity != report.Notice {
				alarms = append(alarms, p.Object.Name)
			}
		}
		if slices.Sort(alarms); strings.Join(alarms, " ") != c.alarms || len(text(problems...)) > 4<<10 {
			t.Errorf("%s: want alarms for [%s] in under 4 KiB, got:\n%s", c.title, c.alarms, text(problems...))
		}
		fmt.Fprintf(&all, "=== %s\n%s\n", c.title, text(problems...))
	}
	golden.Check(t, "testdata/problems.txt", all.String())
}

func TestService(t *testing.T) {
	var all strings.Builder
	for _, c := range []struct {
		title, name string
		port        int32
		seed        func(*shop)
	}{
		{"healthy", "cart", 8080, func(s *shop) { s.serve(now, nil) }},
		{"scaled to zero", "cart", 8080, func(s *shop) { scaleToZero(s, "cart") }},
		{"another port", "cart", 80, func(*shop) {}},
		{"missing", "carts", 0, func(*shop) {}},
		{"outside the selector", "cart", 8080, func(s *shop) { wrongPassword(s); s.Service("cart").Hidden = true }},
		{"its dependency fails", "storefront", 8080, wrongPassword},
	} {
		s := newShop()
		c.seed(s)
		fmt.Fprintf(&all, "=== %s\n%s\n", c.title, text(Service(s.input(), c.name, c.port, broke)))
	}
	golden.Check(t, "testdata/services.txt", all.String())
}

func TestEveryCodeIsTestedAndDocumented(t *testing.T) {
	codes := func(pattern string, paths ...string) (found []string) {
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(string(data), -1) {
				found = append(found, match[1])
			}
		}
		return slices.Compact(slices.Sorted(slices.Values(found)))
	}
	declared := codes(`report.Code = "(\w+)"`, "symptoms.go")
	tested, documented := codes(`(?m)^\((\w+)\)`, "testdata/problems.txt", "testdata/services.txt"), codes("(?m)^\\| `([A-Z]\\w+)` \\| (?:Critical|Warning|Notice)", "../../../docs/sources/symptoms.md")
	if !slices.Equal(declared, tested) || !slices.Equal(declared, documented) {
		t.Errorf("declared %v\ntested %v\ndocumented %v", declared, tested, documented)
	}
}
