package diagnose

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
)

func TestASecretsValueShowsNowhere(t *testing.T) {
	const value = "quince kettle"
	// The value stands where a message is cut, and a colour code splits it.
	long := strings.Repeat("x", 153) + value + strings.Repeat("y", 130) + value + strings.Repeat("z", 900)
	spec := strings.ReplaceAll(podSpec(`envFrom: [{secretRef: {name: db}}], env: [{name: GREETING, value: V}], command: [run, --password], args: [other-word, V], workingDir: V,
		readinessProbe: {httpGet: {path: "/?k=V", httpHeaders: [{name: X-Who, value: V}, {name: X-Api-Key, value: other-word}]}}, livenessProbe: {exec: {command: [V]}}`, ""), "V", value)
	n := newNamespace(t, secret("db", "k", value),
		strings.Replace(running("web", spec, strings.Replace(crashing, "said-so", `"quince\e[0m kettle\nCritical: forged"`, 1)),
			"template: {metadata: {", "template: {metadata: {annotations: {note: "+value+", checksum/secret: 9f86d081884c7d659a2feaa0c55ad015}, ", 1),
		warningOn("Pod web-a", "Unhealthy", long))
	expect(t, n.problems()+n.view("Deployment web"), "Event Unhealthy", "X-Who", "GREETING=[REDACTED]", "…", "!quinc", "!ettle", "!other-word", "!9f86", "!\nCritical: forged")

	n.secretsErr = errors.New("forbidden")
	expect(t, n.problems()+n.view("Deployment web"), "exit code 3", "image: app", "labels: {app: web}", "[message withheld]", withheldNote, "!quinc", "!other-word")
}

func TestDataIsSaidToHaveChangedOnlyIfItDid(t *testing.T) {
	for _, kind := range []string{"ConfigMap", "Secret"} {
		version := func(at, value string) string {
			return object(kind+` a, managedFields: [{time: `+at+`, fieldsV1: {"f:data": {}, "f:metadata": {}}}]`, "data: {K: "+value+"}")
		}
		workload := running("web", podSpec("envFrom: [{configMapRef: {name: a}}, {secretRef: {name: a}}]", ""), ready)
		n := newNamespace(t, workload, version("T-1m", "b25l"))
		n.apply(version("T+5m", "b25l"))
		expect(t, n.view("Deployment web"), kind+" a has keys K\n")
		n.apply(version("T+7m", "dHdv"), version("T+9m", "dHdv"))
		// A list after a broken watch forgets nothing.
		n.Load(kind, []*Object{n.objects[Key{kind, "a"}]}, "")
		expect(t, n.view("Deployment web"), "its data changed at 2026-01-02T12:07:00Z, after 1 pod started")

		later := newNamespace(t, workload, version("T+9m", "dHdv"))
		expect(t, later.view("Deployment web"), "it was written at 2026-01-02T12:09:00Z", "!changed")
		state := func(n *namespace) string {
			view, parts := n.parts("Deployment web")
			return viewText(view, parts, 8<<10).State
		}
		if state(n) != state(later) {
			t.Errorf("a replica that started later has the state\n%s\nand not\n%s", state(later), state(n))
		}
	}
}

func TestAViewShowsNothingOutsideItsSelector(t *testing.T) {
	spec := podSpec(`envFrom: [{secretRef: {name: db}}, {configMapRef: {name: flag}}], env: [{name: A, valueFrom: {configMapKeyRef: {name: conf, key: absent}}}]`,
		"volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]")
	related := func(metadata string) []string {
		return []string{
			object("ConfigMap conf"+metadata, "data: {other-key: v}"), secret("db"+metadata, "other-key", "v"), object("ConfigMap flag-other"+metadata, ""),
			object("PersistentVolumeClaim data"+metadata, "spec: {storageClassName: other-class}"), warningOn("PersistentVolumeClaim data", "Full", "other-event"),
			service("other-service"+metadata, "selector: {app: web}"), object("NetworkPolicy other-policy"+metadata, "spec: {}"),
			object("Ingress other-ingress"+metadata, "spec: {defaultBackend: {service: {name: other-service, port: {number: 80}}}}"),
			object("HorizontalPodAutoscaler other-hpa"+metadata, "spec: {scaleTargetRef: {kind: Deployment, name: web}}"),
			object("PodDisruptionBudget other-pdb"+metadata, "spec: {selector: {}}"), object("LimitRange other-limits"+metadata, ""), object("ResourceQuota other-quota"+metadata, ""),
		}
	}
	n := newNamespace(t, running("web", spec, crashing))
	n.scope.Selector = labels.SelectorFromSet(labels.Set{"app": "web"})
	n.apply(related(", labels: {app: web}")...)
	expect(t, n.view("Deployment web"), "other-key", "flag-other", "other-class", "other-event", "other-service", "other-policy", "other-ingress", "other-hpa", "other-pdb", "other-limits", "other-quota", "has no key")
	for _, metadata := range []string{", labels: {app: api}", ""} {
		n.apply(related(metadata)...)
		expect(t, n.view("Deployment web"), "ConfigMap flag does not exist", "related objects outside the selector app=web", "!other", "!has no key")
		expect(t, n.problems(), "ConfigMap conf has no key absent", "!other-key", "!flag-other")
		if view, _ := n.parts("Deployment web"); !slices.Equal(view.Related, []Key{{kindDeployment, "web"}, {kindConfigMap, "flag"}}) {
			t.Errorf("the history is asked about %v", view.Related)
		}
	}
}

func TestAJobStartedByHandIsRelatedToItsCronJob(t *testing.T) {
	n := newNamespace(t, object("CronJob backup", "spec: {schedule: '@daily'}"), object("Job by-hand, "+owner("CronJob", "backup"), ""))
	if view, _ := n.parts("CronJob backup"); !slices.Contains(view.Related, Key{kindJob, "by-hand"}) {
		t.Errorf("got %v", view.Related)
	}
}

func TestEnvIsHiddenUnlessAskedFor(t *testing.T) {
	view, parts := newNamespace(t, running("web", podSpec(`env: [{name: WORKERS, value: "4"}]`, ""), ready)).parts("Deployment web")
	expect(t, viewText(view, parts, 8<<10).Data, "WORKERS=4")
	parts.ShowsEnv = false
	expect(t, viewText(view, parts, 8<<10).Data, "WORKERS=[REDACTED]")
}

func TestLogsAndUsageAreNoState(t *testing.T) {
	view, parts := newNamespace(t, running("web", podSpec("resources: {limits: {memory: 32Mi}}", ""), ready)).parts("Deployment web")
	before := viewText(view, parts, 8<<10)
	parts.Logs, parts.Usage = "a line\n", []Usage{{Pod: "web-a", Container: "main", Memory: 24 << 20, CPU: 5}, {Pod: "other", Container: "main", Memory: 1 << 30}}
	after := viewText(view, parts, 8<<10)
	expect(t, after.Data, "container main uses memory 24Mi (75% of its limit 32Mi) and CPU 5m", "Logs:\na line\n")
	if before.State != after.State {
		t.Errorf("the state went from\n%s\nto\n%s", before.State, after.State)
	}
}

func TestALargeWorkloadKeepsItsWorstWithinAnyLimit(t *testing.T) {
	var env strings.Builder
	for i := range 500 {
		fmt.Fprintf(&env, "{name: SETTING_%d, value: x}, ", i)
	}
	spec := podSpec("env: ["+env.String()+"]", "")
	n := newNamespace(t, deployment("web", spec), pod("web-z", spec, crashing))
	for i := range 200 {
		n.apply(pod(fmt.Sprint("web-", i), plainSpec, ready))
	}
	view, parts := n.parts("Deployment web")
	for _, limit := range []int{1 << 10, 2 << 10, 8 << 10} {
		text := viewText(view, parts, limit)
		expect(t, text.Data, "1 failing (web-z)", "exit code 3", "200 ready", "more lines left out to fit maxSize")
		if len(text.Data) > limit || !text.Truncated {
			t.Errorf("limit %d: %d bytes, truncated %v", limit, len(text.Data), text.Truncated)
		}
	}
}

func TestAViewFollowsOnlyWhatItShows(t *testing.T) {
	n := newNamespace(t, running("web", plainSpec, ready), running("api", plainSpec, ready), service("api", "selector: {app: api}"))
	told := 0
	n.View(everything, Key{kindDeployment, "web"}, n.now, NewTracker(func() { told++ }))
	if n.apply(pod("api-a", plainSpec, crashing), warningOn("Pod api-a", "Unhealthy", "no")); told > 0 {
		t.Error("another workload's pod affected the view")
	}
	if n.apply(pod("web-a", plainSpec, crashing)); told == 0 {
		t.Error("its own pod did not")
	}
}
