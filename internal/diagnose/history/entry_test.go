package history

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/internal/report"
)

func file(lines ...string) string { return fmt.Sprintf("app.ini: %q", strings.Join(lines, "\n")+"\n") }

func TestEdits(t *testing.T) {
	long := strings.Repeat("same words ", 40)
	policy := "{kind: NetworkPolicy, metadata: {name: in}, spec: {podSelector: {}, ingress: [{from: [{podSelector: %s}]}]}}"
	const scaled = `{kind: Deployment, metadata: {name: web, managedFields: [{manager: kubelite, subresource: status},
  {manager: %s, subresource: scale, fieldsV1: {'f:spec': {'f:replicas': {}}}}]}, spec: {replicas: 3}}`
	ingress := func(services ...string) string {
		for i, name := range services {
			services[i] = fmt.Sprintf("{path: /%s, backend: {service: {name: %[1]s}}}", name)
		}
		return "{kind: Ingress, metadata: {name: in}, spec: {rules: [{http: {paths: [" + strings.Join(services, ", ") + "]}}]}}"
	}
	for name, c := range map[string]struct{ before, after, want string }{
		"an image": {deployment("image: shop:v6"), deployment("image: shop:v7"), "Deployment web: containers[main].image shop:v6 -> shop:v7"},
		"an env value, behind a new one": {
			deployment("env: [{name: TIMEOUT, value: 30s}]"), deployment("env: [{name: DEBUG, value: 'true'}, {name: TIMEOUT, value: 30ms}]"),
			`Deployment web: containers[main].env[DEBUG].value set to "true"; containers[main].env[TIMEOUT].value "30s" -> "30ms"`,
		},
		"a hidden env value": {
			deployment("env: [{name: DB_PASSWORD, value: apple}]"), deployment("env: [{name: DB_PASSWORD, value: pear}]"),
			"Deployment web: containers[main].env[DB_PASSWORD].value changed",
		},
		"a reference to a Secret": {
			deployment("env: [{name: DB_PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}]"),
			deployment("env: [{name: DB_PASSWORD, valueFrom: {secretKeyRef: {name: db, key: passwd}}}]"),
			"Deployment web: containers[main].env[DB_PASSWORD].valueFrom.secretKeyRef.key password -> passwd",
		},
		"env entries that are swapped, so that one is not expanded": {
			deployment("env: [{name: DB_HOST, value: db}, {name: URL, value: 'http://$(DB_HOST)/'}]"),
			deployment("env: [{name: URL, value: 'http://$(DB_HOST)/'}, {name: DB_HOST, value: db}]"),
			"Deployment web: containers[main].env[URL].unexpanded set to $(DB_HOST) (it is defined later in env)",
		},
		"env entries that are swapped to no effect": {
			deployment("env: [{name: A, value: a}, {name: B, value: '$$(A) $(C)'}]"), deployment("env: [{name: B, value: '$$(A) $(C)'}, {name: A, value: a}]"), "",
		},
		"an env name that occurs twice": {
			deployment("env: [{name: A, value: a}, {name: MODE, value: slow}, {name: MODE, value: fast}]"),
			deployment("env: [{name: A, value: a}, {name: MODE, value: slow}, {name: MODE, value: safe}]"),
			`Deployment web: containers[main].env[MODE#2].value "fast" -> "safe"`,
		},
		"a path before the others": {
			ingress("a", "b", "c", "d"), ingress("promo", "a", "b", "c", "d"), "Ingress in: rules[0].http.paths[0] added with backend.service.name promo, path /promo",
		},
		"a path removed, and another edited": {
			ingress("a", "b", "c", "d"), ingress("a", "c", "e"),
			"Ingress in: rules[0].http.paths[1] removed with backend.service.name b, path /b; rules[0].http.paths[2].backend.service.name d -> e; rules[0].http.paths[2].path /d -> /e",
		},
		"an autoscaler's work where the controllers have another name": {
			"{kind: Deployment, metadata: {name: web}, spec: {replicas: 2}}", fmt.Sprintf(scaled, "kubelite"), "",
		},
		"scaling by hand": {"{kind: Deployment, metadata: {name: web}, spec: {replicas: 2}}", fmt.Sprintf(scaled, "kubectl"), "Deployment web, by kubectl: replicas 2 -> 3"},
		"arguments":       {deployment("args: [--port, '80']"), deployment("args: [--port, '81']"), `Deployment web: containers[main].args ["--port","80"] -> ["--port","81"]`},
		"a first limit": {
			deployment("resources: {}"), deployment("resources: {limits: {memory: 32Mi}}"), "Deployment web: containers[main].resources.limits.memory set to 32Mi",
		},
		"a ConfigMap's values": {
			configMap("app", "POOL_SIZE: '20', OLD: x, EMPTIED: y1"), configMap("app", "POOL_SIZE: '0', NEW: '', EMPTIED: ''"),
			`ConfigMap app: EMPTIED "y1" -> ""; NEW added; OLD removed, was "x"; POOL_SIZE "20" -> "0"`,
		},
		"a line of a file": {
			configMap("app", file("password = hunter22", "[db]", "timeout = 45s")), configMap("app", file("password = hunter22", "[db]", "timeout = 45ms")),
			"ConfigMap app: app.ini changed\n  app.ini:3 - timeout = 45s\n  app.ini:3 + timeout = 45ms",
		},
		"a password in a file": {
			configMap("app", file("a = 1", "password = hunter22")), configMap("app", file("a = 1", "password = hunter23")), "ConfigMap app: app.ini changed (only a hidden value)",
		},
		"a password and a line": {
			configMap("app", file("a = 1", "password = hunter22")), configMap("app", file("a = 2", "password = hunter23")),
			"ConfigMap app: app.ini changed (a hidden value too)\n  app.ini:1 - a = 1\n  app.ini:1 + a = 2",
		},
		"line endings": {configMap("app", file("a", "b")), configMap("app", file("a\r", "b\r")), "ConfigMap app: app.ini changed (only in its line endings)"},
		"white space":  {configMap("app", file("a", "b")), configMap("app", file("a", "b ")), "ConfigMap app: app.ini changed\n  app.ini:2 - b\n  app.ini:2 + \"b \""},
		"a long value": {
			configMap("app", "k: "+long+"é1"), configMap("app", "k: "+long+"é2"),
			`ConfigMap app: k "...words same words same words é1" -> "...words same words same words é2"`,
		},
		"binary data": {
			"{kind: ConfigMap, metadata: {name: app}, binaryData: {logo: AAEC}}", "{kind: ConfigMap, metadata: {name: app}, binaryData: {logo: AAECAw==}}",
			"ConfigMap app: logo binary(3) -> binary(4)",
		},
		"a Secret's keys": {
			secret("db-password", "password", "a", "old", "b", "same", "c"), secret("db-password", "password", "z", "new", "b", "same", "c"),
			"Secret db-password: key new added; key old removed; key password changed",
		},
		"a policy": {
			fmt.Sprintf(policy, "{}"), fmt.Sprintf(policy, "{matchLabels: {role: office}}"), "NetworkPolicy in: ingress[0].from[0].podSelector.matchLabels.role set to office",
		},
		"a custom resource": {"{kind: Widget, metadata: {name: w}, spec: {size: 1}}", "{kind: Widget, metadata: {name: w}, spec: {size: 2}}", "Widget w: size 1 -> 2"},
		"text that imitates an entry": {
			`{kind: Widget, metadata: {name: w}, spec: {"a\n2026-x": 1}}`, `{kind: Widget, metadata: {name: w}, spec: {"a\n2026-x": "\r2026-\u2028"}}`,
			`Widget w: "spec[a\n2026-x]" 1 -> "\r2026-\u2028"`,
		},
		"the status": {"{kind: Widget, metadata: {name: w}, status: {ready: 1}}", "{kind: Widget, metadata: {name: w}, status: {ready: 2}}", ""},
		"what controllers and kubectl note": {
			"{kind: Deployment, metadata: {name: web}}",
			"{kind: Deployment, metadata: {name: web, finalizers: [x], annotations: {deployment.kubernetes.io/revision: '2', kubectl.kubernetes.io/last-applied-configuration: x}}}", "",
		},
		"an autoscaler's work": {
			"{kind: Deployment, metadata: {name: web}, spec: {replicas: 2}}",
			"{kind: Deployment, metadata: {name: web, managedFields: [{manager: kube-controller-manager, subresource: scale, fieldsV1: {'f:spec': {'f:replicas': {}}}}]}, spec: {replicas: 3}}", "",
		},
		"the manager of the field, though another wrote later": {
			deployment("image: a"),
			strings.Replace(deployment("image: b"), "name: web", `name: web, managedFields: [
  {manager: argocd, time: "2026-03-01T09:00:00Z", fieldsV1: {'f:spec': {'f:template': {'f:spec': {'f:containers': {'k:{"name":"main"}': {'f:image': {}}}}}}}},
  {manager: mesh, time: "2026-03-01T09:30:00Z", fieldsV1: {'f:spec': {'f:template': {'f:spec': {'f:containers': {'k:{"name":"proxy"}': {'f:image': {}}}}}}}}]`, 1),
			"Deployment web, by argocd: containers[main].image a -> b",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, sensitive)
			s.write(c.before)
			s.history.Entries = nil
			s.write(c.after)
			s.wantEntries(c.want)
		})
	}
}

func TestCreationsAndDeletions(t *testing.T) {
	s := newScene(t, plain)
	service := "{kind: Service, metadata: {name: front}, spec: {clusterIP: 10.0.0.1, selector: {app: checkout}, ports: [{port: 80, targetPort: 8080}]}}"
	s.write(service, deployment("image: shop:v6, args: [x]"), secret("db", "password", "a"))
	s.erase(service)
	s.wantEntries(
		"Service front deleted. It had ports[0].port 80; ports[0].targetPort 8080; selector.app checkout",
		"Secret db created: key password",
		"Deployment web created: containers[main].image shop:v6; replicas 2",
		"Service front created: ports[0].port 80; ports[0].targetPort 8080; selector.app checkout",
	)
}

func TestACronJobHasItsRunsThatWereStartedByHand(t *testing.T) {
	// Older versions of kubectl do not set controller.
	for _, controller := range []bool{true, false} {
		s := newScene(t, plain)
		s.write(fmt.Sprintf(`{kind: Job, metadata: {name: now, annotations: {cronjob.kubernetes.io/instantiate: manual},
  ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: report, controller: %v}]}}`, controller),
			fmt.Sprintf(`{kind: Pod, metadata: {name: now-x1, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: now, uid: %q, controller: true}]},
  status: {containerStatuses: [{name: main, state: {terminated: {reason: Error, exitCode: 1}}}]}}`, fingerprint("Jobnow")))
		for _, ref := range []Ref{{"CronJob", "report"}, {"Job", "now"}} {
			result, err := s.reader(0).About(t.Context(), []Ref{ref}, nil)
			if err != nil {
				t.Fatal(err)
			}
			holds(t, layOut(result), "Job now created", "Job now: pod now-x1 container main ended: Error (1)")
		}
	}
}

func TestEachManagerIsNamedForItsOwnChangeInAGap(t *testing.T) {
	s := newScene(t, plain)
	s.write(configMap("app", "a: '1', b: '1', c: '1'"))
	s.history.Entries = nil
	s.takeOver(`{kind: ConfigMap, metadata: {name: app, managedFields: [
  {manager: kubectl-edit, time: "2026-03-01T10:20:00Z", fieldsV1: {'f:data': {'f:a': {}}}},
  {manager: argocd, time: "2026-03-01T10:30:00Z", fieldsV1: {'f:data': {'f:b': {}}}}]}, data: {a: '2', b: '3'}}`)
	holds(t, s.read(0), `2026-03-01T11:00:01Z ConfigMap app, at some time after 2026-03-01T10:00:01Z: c removed, was "1"
2026-03-01T10:30:00Z ConfigMap app, by argocd: b "1" -> "3"
2026-03-01T10:20:00Z ConfigMap app, by kubectl-edit: a "1" -> "2"
`)
}

func TestANewLabelIsNoChangeOfData(t *testing.T) {
	s := newScene(t, plain)
	version := func(n int) []string {
		return []string{
			fmt.Sprintf("{kind: Secret, metadata: {name: db, labels: {v: v%d}}, data: {k: YQ==}}", n),
			fmt.Sprintf("{kind: ConfigMap, metadata: {name: app, labels: {v: v%d}}, data: {password: apple}}", n),
		}
	}
	s.write(version(1)...)
	s.history.Entries = nil
	s.write(version(2)...)
	s.takeOver(version(3)...)
	const written = "written, but hidden or large values could not be compared"
	s.wantEntries(
		`ConfigMap app, at some time after 2026-03-01T10:00:04Z: metadata.labels.v "v2" -> "v3"; `+written,
		"Secret db, at some time after 2026-03-01T10:00:04Z: "+written,
		`ConfigMap app: metadata.labels.v "v1" -> "v2"`,
	)
}

func TestTimeOfEnd(t *testing.T) {
	minute := func(n int) time.Time { return began.Add(time.Duration(n) * time.Minute) }
	var none time.Time
	now, gap := minute(60), &list{since: minute(30)}
	for name, c := range map[string]struct {
		reported  time.Time
		l         *list
		after, at time.Time
	}{
		"watched":                             {minute(59), nil, none, minute(59)},
		"watched, with a fast clock":          {minute(70), nil, none, now},
		"watched, with a slow clock":          {minute(50), nil, minute(50), now},
		"watched, before the pod's creation":  {began.Add(-2 * retention), nil, none, now},
		"in a gap":                            {minute(40), gap, none, minute(40)},
		"in a gap, with no time":              {none, gap, minute(30), now},
		"in a gap, before the pod's creation": {minute(-5), gap, minute(30), now},
		"before the history":                  {minute(10), &list{first: true}, none, minute(10)},
		"before the history and the pod":      {minute(-5), &list{first: true}, began, now},
	} {
		if after, at := timeOfEnd(c.reported, began, c.l, now); !after.Equal(c.after) || !at.Equal(c.at) {
			t.Errorf("%s: after %v, at %v", name, after, at)
		}
	}
}

func TestACrashOutlivesItsPod(t *testing.T) {
	s := newScene(t, plain)
	s.write(deployment("image: a"))
	s.history.Entries = nil
	pod := crashed("web-5d8f7-x1", 2, "\x1b[31mno route\x1b[0m\r\nto db")
	s.write(pod, pod)
	s.takeOver(deployment("image: a"), pod)
	s.erase(pod)
	s.wantEntries(`Deployment web: pod web-5d8f7-x1 container main ended: Error (70), "no route\nto db"`)
}

func TestANewLeaderFindsWhatHasNoEntry(t *testing.T) {
	s := newScene(t, plain)
	same := `{kind: Secret, metadata: {name: same, resourceVersion: "7"}, data: {k: YQ==}}`
	s.write(configMap("edited", "k: '1'"), configMap("gone", "k: '1'"), configMap("hidden", "password: apple"), secret("db", "k", "a"), same)
	s.history.Entries = nil
	objects := []string{
		`{kind: ConfigMap, metadata: {name: edited, resourceVersion: "90", managedFields: [{manager: helm, time: "2026-03-01T10:20:00Z", fieldsV1: {'f:data': {'f:k': {}}}}]}, data: {k: '2'}}`,
		`{kind: ConfigMap, metadata: {name: new, resourceVersion: "91", creationTimestamp: "2026-03-01T10:10:00Z"}}`,
		`{kind: ConfigMap, metadata: {name: hidden, resourceVersion: "92"}, data: {password: pear}}`,
		`{kind: Secret, metadata: {name: db, resourceVersion: "93", managedFields: [{manager: rotator, time: "2026-03-01T10:30:00Z"}]}, data: {k: Yg==}}`, same,
	}
	const unsure = "written, but hidden or large values could not be compared"
	for range 2 {
		s.takeOver(objects...)
		s.wantEntries(
			`ConfigMap gone deleted, at some time after 2026-03-01T10:00:05Z. It had k "1"`,
			"ConfigMap hidden, at some time after 2026-03-01T10:00:05Z: "+unsure,
			"Secret db, at some time after 2026-03-01T10:00:05Z: "+unsure,
			`ConfigMap edited, by helm: k "1" -> "2"`,
			"ConfigMap new created",
		)
	}
	holds(t, s.read(0), "2026-03-01T10:20:00Z ConfigMap edited", "2026-03-01T10:10:00Z ConfigMap new")
}

func TestANewHistoryHasTheRollouts(t *testing.T) {
	s := newScene(t, plain)
	set := "{kind: StatefulSet, metadata: {name: db}}"
	s.write(deployment("image: v2"), set)
	s.history.Entries = nil
	found := &rollouts{byOwner: map[types.UID][]revision{}}
	add := func(manifest, kind, name string, hoursAgo, number int, image string) {
		_, object := s.parse(fmt.Sprintf(manifest, report.Time(began.Add(-time.Duration(hoursAgo)*time.Hour)), fingerprint(kind+name), number, image))
		found.add(object, s.rules)
	}
	const (
		replicaSet = `{kind: ReplicaSet, metadata: {creationTimestamp: %q, ownerReferences: [{kind: Deployment, uid: %q, controller: true}],
  annotations: {deployment.kubernetes.io/revision: "%d"}}, spec: {template: {metadata: {labels: {pod-template-hash: %[4]s}}, spec: {containers: [{name: main, image: %[4]s}]}}}}`
		revision = `{kind: ControllerRevision, metadata: {creationTimestamp: %q, ownerReferences: [{kind: StatefulSet, uid: %q, controller: true}]},
  revision: %d, data: {spec: {template: {$patch: replace, spec: {containers: [{name: main, image: %s}]}}}}}`
	)
	add(replicaSet, "Deployment", "web", 300, 1, "v0")
	add(replicaSet, "Deployment", "web", 200, 2, "v1")
	add(replicaSet, "Deployment", "web", 3, 5, "v2")
	add(replicaSet, "Deployment", "web", 2, 4, "v3")
	add(revision, "StatefulSet", "db", 5, 1, "pg15")
	add(revision, "StatefulSet", "db", 4, 2, "pg16")
	s.addRollouts(found)
	s.wantEntries(
		"Deployment web, at some time after 2026-03-01T08:00:00Z: containers[main].image v3 -> v2",
		"Deployment web: containers[main].image v2 -> v3",
		"Deployment web: containers[main].image v1 -> v2",
		"StatefulSet db: containers[main].image pg15 -> pg16",
	)
}

func TestANewListSkipsWhatIsUnchangedUnlessThePlanIsNew(t *testing.T) {
	s := newScene(t, plain)
	// The data tells whether an object was looked at, since a real one never differs within a version.
	version := func(version, data string) string {
		return `{kind: ConfigMap, metadata: {name: app, resourceVersion: "` + version + `"}, data: {a: "` + data + `"}}`
	}
	s.write(version("7", "1"))
	s.history.Entries = nil
	s.list(s.now, version("7", "2"))
	s.wantEntries()
	s.list(s.now, version("8", "3"))
	holds(t, s.read(0), `a "1" -> "3"`)

	s.replan()
	s.list(s.now, version("8", "4"))
	s.write(version("9", "5"))
	holds(t, s.read(0), `"4" -> "5"`)
}
