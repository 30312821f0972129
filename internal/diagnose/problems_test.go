package diagnose

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/report"
)

const calm = "No problems."

func TestStartingBecomesAProblemAtTheAnnouncedTime(t *testing.T) {
	for probe, grace := range map[string]time.Duration{
		"": time.Minute,
		"readinessProbe: {initialDelaySeconds: 120}":              3 * time.Minute,
		"startupProbe: {periodSeconds: 10, failureThreshold: 30}": 6 * time.Minute,
	} {
		n := newNamespace(t, running("web", podSpec(probe, ""), unready))
		problems := NewProblems(n.Snapshot, everything, func() {})
		before := problems.Findings(noon.Add(grace - time.Second))
		if len(before.entries) > 0 || before.coverage.Idle[stillStarting] != 1 {
			t.Errorf("%s: got %+v", probe, before)
		}
		if want := noon.Add(grace); !before.Until.Equal(want) {
			t.Errorf("%s: Until = %v, want %v", probe, before.Until, want)
		}
		after := n.print(problems.Findings(before.Until))
		expect(t, after.Data, "running but not ready")
		if later := n.print(problems.Findings(noon.Add(900 * day))); later != after {
			t.Errorf("time alone changed %v to %v", after, later)
		}
	}
}

func TestACrashLoopIsOneState(t *testing.T) {
	n := newNamespace(t, running("web", plainSpec, crashing))
	first := n.print(n.findings())
	n.apply(pod("web-a", plainSpec, strings.NewReplacer("restartCount: 5", "restartCount: 6", "{waiting: {reason: CrashLoopBackOff}}", "{terminated: {reason: Error, exitCode: 3}}").Replace(crashing)),
		running("api", plainSpec, ready))
	if next := n.print(n.findings()); next.State != first.State || next.Data == first.Data {
		t.Errorf("from %+v to %+v", first, next)
	}
}

func TestPastItsLimitItKeepsTheWorst(t *testing.T) {
	n := newNamespace(t, object("ResourceQuota a", "status: {hard: {pods: 2}, used: {pods: 2}}"))
	for i := range 40 {
		n.apply(running(fmt.Sprint("web", i), plainSpec, crashing))
	}
	r, _ := n.findings().Report(n.redactors(), 2048, viewURI)
	if kept := len(r.Problems); kept < 5 || kept > 20 || kept+r.Coverage.Omitted != 41 || r.Problems[kept-1].Severity != report.Critical || r.Coverage.Checked["workload"] != 40 {
		t.Errorf("got %+v", r)
	}
}

func TestAPatternChangesOnlyText(t *testing.T) {
	n := newNamespace(t, running("web", plainSpec, crashing))
	redactors := n.redactors()
	redactors.Base, _ = redact.New(true, []string{`(?i)critical|unhealthy|said-so|^web$`})
	redactors.Namespace.Redactor = redactors.Base
	r, _ := n.findings().Report(redactors, 2048, viewURI)
	if p := r.Problems[0]; p.Severity != report.Critical || p.Code != "ReplicasUnhealthy" || p.Object.Name != redact.Placeholder {
		t.Errorf("got %+v", p)
	}
	expect(t, r.Text(), "!said-so")
}

func TestOnlyTheOutputOfARunBeforeARotationIsStrict(t *testing.T) {
	ended := func(started string) string {
		return strings.Replace(crashing, "message: said-so", "message: said-so, startedAt: "+started, 1)
	}
	n := newNamespace(t, running("api", plainSpec, ended("T+30s")), running("cart", plainSpec, ended("T+2m")), warningOn("Pod api-a", "FailedMount", "a kubelet's words"))
	n.rotated = noon.Add(10 * time.Minute)
	text := n.problems()
	if expect(t, text, "a kubelet's words", "!said-so"); strings.Count(text, "a Secret was rotated") != 1 {
		t.Errorf("want the note once in:\n%s", text)
	}
	n.apply(pod("cart-a", plainSpec, ended("T+20m")))
	expect(t, n.problems(), "said-so")
}

func TestOnlyACommandsOutputIsStrictOnceItsPodIsGone(t *testing.T) {
	n := newNamespace(t, running("web", plainSpec, ready),
		warningOn("Pod web-r1-x2v4k", "Unhealthy", `Readiness probe failed: Get "http://10.0.0.1:80/ready": dial tcp 10.0.0.1:80: connect: connection refused`),
		warningOn("Pod web-r1-z2v4k", "Unhealthy", "Liveness probe failed: dial tcp as printed-this"))
	expect(t, n.view("Deployment web"), "/ready", "web-r1-z2v4k", "!printed-this")
}

func TestARecreatedWorkloadDoesNotGetTheEarlierPods(t *testing.T) {
	n := newNamespace(t, running("web", plainSpec, crashing))
	kept := NewProblems(n.Snapshot, everything, func() {})
	expect(t, n.print(kept.Findings(n.now)).Data, "Deployment web has 0 of 1")
	n.apply(object("Deployment web, uid: second", "spec: {replicas: 0}"))
	expect(t, n.print(kept.Findings(n.now)).Data, "ReplicaSet web-r1 has 0 of 1", "!Deployment web")
	expect(t, n.view("Deployment web"), "!web-a")
}

func TestTheSelectorGoesByTheTopmostWorkload(t *testing.T) {
	private := strings.Replace(running("vault", plainSpec, crashing), "labels: {app: vault}", "labels: {tier: private}", 1)
	n := newNamespace(t, running("web", plainSpec, crashing), private, pod("orphan-a", plainSpec, crashing), service("front", "selector: {app: vault2}"))
	n.scope.Selector, _ = labels.Parse("tier!=private")
	expect(t, n.problems(), "Deployment web", "Service front", "Checked 1 workload", "within the selector tier!=private", "!Deployment vault", "!vault-a", "!orphan")
	if n.View(n.scope, Key{kindPod, "vault-a"}, n.now, nil) != nil {
		t.Error("the pod of an excluded Deployment has a view")
	}
}

func TestOmittedPartsAreNotQuoted(t *testing.T) {
	n := newNamespace(t, running("web", plainSpec, crashing), warningOn("Pod web-a", "Unhealthy", "Liveness probe failed: printed-this"),
		running("api", podSpec("resources: {limits: {memory: 32Mi}}", ""), restarted(3, "OOMKilled", "T+50m")))
	expect(t, n.problems(), "said-so", "printed-this", "32Mi")
	n.scope.Omit = []v1alpha1.Part{v1alpha1.PartLogs, v1alpha1.PartTemplate}
	expect(t, n.problems(), "Liveness probe failed", "!said-so", "!printed-this", "!32Mi")
}

func TestWhatCannotBeReadIsNamedAndNotTakenForMissing(t *testing.T) {
	n := newNamespace(t, running("web", podSpec("envFrom: [{secretRef: {name: db}}]", ""), ready))
	n.Load(kindSecret, nil, "no permission")
	expect(t, n.problems(), "!"+calm, "Secrets (no permission).", "!does not exist")
}

// After any changes and any time, the findings that were kept equal those worked out from scratch.
func TestKeptFindingsEqualFreshOnes(t *testing.T) {
	var manifests []string
	for _, app := range []string{"web", "api"} {
		uses := podSpec("envFrom: [{secretRef: {name: db}}], ports: [{name: http, containerPort: 80}]", "volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]")
		for _, spec := range []string{plainSpec, uses} {
			manifests = append(manifests, deployment(app, spec))
			for _, status := range []string{ready, unready, crashing, restarted(3, "Error", "T+50m")} {
				manifests = append(manifests, pod(app+"-a", spec, status), pod(app+"-b", spec, status))
			}
		}
		manifests = append(manifests, service("front", "selector: {app: "+app+"}, ports: [{port: 80, targetPort: http}]"), warningOn("Pod "+app+"-a", "Unhealthy", "probe of "+app),
			object("HorizontalPodAutoscaler h", "spec: {scaleTargetRef: {kind: Deployment, name: "+app+"}}"))
	}
	manifests = append(manifests, secret("db", "k", "v"), object("PersistentVolumeClaim data", "spec: {}"), service("front", "selector: {app: webb}"),
		object("Ingress shop", "spec: {defaultBackend: {service: {name: front, port: {number: 80}}}}"))
	manifests = append(manifests, object("Widget w, labels: {app: web}", "spec: {}"), object("ReplicaSet api-r1, "+owner("Widget", "w"), "spec: {}"),
		object("Deployment api, "+owner("Widget", "w"), "spec: {}"), object("Deployment web, labels: {app: web}, annotations: {meta.helm.sh/release-name: shop}", "spec: {}"))
	for version, status := range []string{"deployed", "failed", "pending-upgrade"} {
		manifests = append(manifests, object(fmt.Sprintf(`Secret v%d, labels: {name: shop, version: "%[1]d", status: %s}`, version+1, status), "type: helm.sh/release.v1"))
	}
	kinds := []string{kindPod, kindReplicaSet, kindDeployment, kindService, kindSecret, kindPVC, "widgets.example.com", KindRelease}
	for seed := range uint64(20) {
		random, n := rand.New(rand.NewPCG(seed, 0)), newNamespace(t)
		n.Load("widgets.example.com", nil, "")
		n.Load(KindRelease, nil, "")
		if n.now = noon; seed%2 == 1 {
			n.scope.Selector = labels.SelectorFromSet(labels.Set{"app": "web"})
		}
		told := false
		kept := NewProblems(n.Snapshot, n.scope, func() { told = true })
		last := kept.Findings(n.now)
		for step := range 100 {
			told = false
			switch existing := n.query(everything, n.now).all(kinds[random.IntN(len(kinds))], whole); {
			case step%5 == 4:
				n.now = n.now.Add(time.Duration(random.IntN(1<<(1+step/9))) * time.Second)
			case random.IntN(3) == 0 && len(existing) > 0:
				n.Delete(existing[random.IntN(len(existing))].Key())
			default:
				n.apply(manifests[random.IntN(len(manifests))])
			}
			findings := kept.Findings(n.now)
			got, want := n.print(findings).Data, n.problems()
			if got != want {
				t.Fatalf("seed %d, step %d: kept:\n%s\nfresh:\n%s", seed, step, got, want)
			}
			if due := !last.Until.IsZero() && !n.now.Before(last.Until); !told && !due && got != n.print(last).Data {
				t.Fatalf("seed %d, step %d: no warning of the change to:\n%s", seed, step, got)
			}
			last = findings
		}
		if kept.Close(); len(n.trackers) > 0 {
			t.Fatalf("seed %d: %d topics are still followed", seed, len(n.trackers))
		}
	}
}

// podChange returns what changes one pod among so many workloads, and prints the problems again.
func podChange(t testing.TB, workloads int) func() {
	n := newNamespace(t, running("web", plainSpec, crashing), service("web", "selector: {app: web}"))
	states := []*Object{n.objects[Key{kindPod, "web-a"}]}
	n.apply(pod("web-a", plainSpec, ready))
	states = append(states, n.objects[Key{kindPod, "web-a"}])
	for i := range workloads {
		name := fmt.Sprint("app", i)
		n.apply(running(name, plainSpec, ready), service(name, "selector: {app: "+name+"}"))
		for replica := range 4 {
			copied := *n.objects[Key{kindPod, name + "-a"}]
			copied.Name = fmt.Sprint(name, "-", replica)
			n.Put(&copied)
		}
	}
	problems, tracker := NewProblems(n.Snapshot, everything, func() {}), NewTracker(func() { t.Error("a pod's status made the list stale") })
	problems.Findings(n.now)
	n.Workloads(everything, Key{}, tracker)
	return func() {
		for _, state := range states {
			n.Put(state)
			n.print(problems.Findings(n.now))
		}
	}
}

func TestAChangeAllocatesTheSameInALargerNamespace(t *testing.T) {
	if small, large := testing.AllocsPerRun(20, podChange(t, 10)), testing.AllocsPerRun(20, podChange(t, 100)); large > 1.2*small {
		t.Errorf("%v allocations among 10 workloads, and %v among 100", small, large)
	}
}

func BenchmarkPodChange(b *testing.B) {
	for _, workloads := range []int{100, 1000} {
		change := podChange(b, workloads)
		b.Run(fmt.Sprint(workloads), func(b *testing.B) {
			for b.Loop() {
				change()
			}
		})
	}
}
