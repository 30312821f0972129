package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpres/mcpres/test/internal/harness"
)

// teamObjects is an application whose every object and line names its team, which is the argument.
const teamObjects = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s, labels: {team: %[1]s}}
spec:
  selector: {matchLabels: {team: %[1]s}}
  template:
    metadata: {labels: {team: %[1]s}}
    spec:
      containers:
        - {name: app, image: x, env: [{name: WORKERS, value: "4"}], envFrom: [{configMapRef: {name: %[1]s}}, {secretRef: {name: %[1]s}}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: %[1]s, labels: {team: %[1]s}}
data: {COLOUR: %[1]s-blue}
---
apiVersion: v1
kind: Secret
metadata: {name: %[1]s, labels: {team: %[1]s}}
stringData: {WORD: correct-horse}
`

func runTeam(t *testing.T, ns harness.Namespace, team string) {
	t.Helper()
	ns.Apply(fmt.Sprintf(teamObjects, team))
	pods, err := harness.Cluster.Kubelet.RunDeployment(t.Context(), ns.Name, team)
	harness.Check(t, err)
	pods[0].Container("app").Log("FATAL " + team + " was refused with correct-horse")
	harness.Check(t, pods[0].Container("app").Wait(t.Context(), "CrashLoopBackOff"))
}

func report(outcome, names string) (lines string) {
	for name := range strings.FieldsSeq(names) {
		lines += "mcpresource.mcpres.dev/namespace-" + name + " " + outcome + "\n"
	}
	return lines
}

func TestExposeANamespace(t *testing.T) {
	operator := harness.Install(t, "--shared-uri-namespaces=")
	ns := harness.NewNamespace(t)
	subject := "namespace/" + ns.Name
	const all = "problems symptoms workloads logs changes metrics objects events configmaps secrets"
	runTeam(t, ns, "apples")
	equal(t, succeeds(t, "expose", subject, "--dry-run=server"), report("created (server dry run)", all))
	equal(t, succeeds(t, "expose", subject), report("created", all))
	runTeam(t, ns, "pears")

	c := operator.Connect(t, harness.Modern)
	shows := func(uri, want string) {
		t.Helper()
		harness.Eventually(t, func() error {
			content, err := c.TryRead(ns.Expand(uri))
			if err == nil && !strings.Contains(content.Text, want) {
				err = fmt.Errorf("%s lacks %q:\n%s", uri, want, content.Text)
			}
			return err
		})
	}
	showsNowhere := func(hidden ...string) {
		t.Helper()
		harness.Eventually(t, func() error {
			for _, uri := range c.URIs() {
				if !strings.Contains(uri, ns.Name) {
					continue
				}
				content, err := c.TryRead(uri)
				if err != nil {
					return fmt.Errorf("%s: %w", uri, err)
				}
				for _, text := range hidden {
					if strings.Contains(uri+content.Text, text) {
						return fmt.Errorf("%s shows %q:\n%s", uri, text, content.Text)
					}
				}
			}
			return nil
		})
	}
	shows("problems://NS", ns.Expand("workload://NS/deployment/pears"))
	shows("workload://NS/deployment/pears", "pears was refused with [REDACTED]")
	shows("logs://NS/deployment/pears", "pears was refused with [REDACTED]")
	shows("changes://NS", "pears")
	shows("object://NS/deployment/pears", `value: "4"`)
	shows("events://NS", "")
	shows("configmap://NS/pears/COLOUR", "pears-blue")
	shows("secret://NS/pears", "WORD")
	showsNowhere("correct-horse")

	_, err := harness.Cluster.Kubectl(t.Context(), "patch", "mcpr", "namespace-workloads", "-n", ns.Name, "--type=merge",
		`--patch={"spec": {"redact": {"patterns": ["FATAL"]}}}`)
	harness.Check(t, err)
	equal(t, succeeds(t, "expose", "ns", ns.Name), report("unchanged", all))

	equal(t, succeeds(t, "expose", subject, "-l", "team=apples"),
		report("deleted", "events")+report("configured", "problems symptoms workloads logs changes metrics objects configmaps secrets"))
	showsNowhere("pears")
	shows("workload://NS/deployment/apples", "[REDACTED] apples was refused")

	equal(t, succeeds(t, "expose", subject, "-l", "team=apples", "--without", "Logs", "--without=configmaps, secrets"),
		report("deleted", "logs configmaps secrets")+report("configured", "problems symptoms workloads changes")+
			report("unchanged", "metrics")+report("configured", "objects"))
	showsNowhere("pears", "was refused", "apples-blue", "WORD")

	contains(t, fails(t, "expose", subject), "would make the McpResource "+ns.Name+"/namespace-problems serve more", "--overwrite")
	succeeds(t, "expose", subject, "--overwrite")
	shows("logs://NS/deployment/pears", "pears was refused")

	// A workload's own McpResources stand beside the namespace's, and a later --without names them.
	succeeds(t, "expose", "deployment/pears", "-n", ns.Name)
	for name := range strings.FieldsSeq(all) {
		ns.Await("namespace-"+name, "Serving")
	}
	if listed := strings.Count(strings.Join(c.URIs(), " "), ns.Expand("workload://NS/deployment/pears")); listed != 1 {
		t.Errorf("the workload's view is listed %d times", listed)
	}
	p := start(t, "expose", subject, "--without=logs")
	harness.Check(t, p.Wait())
	contains(t, p.stderr.String(), "may still serve what was left out", "deployment-pears-logs")
}

func TestWithoutLogsLeavesNoProbeOutput(t *testing.T) {
	harness.SharedInstall(t)
	ns := harness.NewNamespace(t)
	ns.Pod("web")
	ns.Apply(`{apiVersion: v1, kind: Event, metadata: {name: probe}, type: Warning, reason: Unhealthy,
		involvedObject: {apiVersion: v1, kind: Pod, namespace: ` + ns.Name + `, name: web}, message: "Readiness probe failed: queue is full"}`)
	read := []string{"read", "events://" + ns.Name}
	contains(t, succeeds(t, append(read, "--local", "-n", ns.Name)...), "queue is full")
	succeeds(t, "expose", "ns/"+ns.Name, "--without=logs")
	for _, args := range [][]string{read, append(read, "--local", "-n", ns.Name, "--without=logs")} {
		events := succeeds(t, args...)
		contains(t, events, "Readiness probe failed")
		holdsNone(t, events, "queue is full")
	}
}

func TestExposeOtherWorkloads(t *testing.T) {
	harness.SharedInstall(t)
	ns := harness.NewNamespace(t)
	const pod = `template: {metadata: {labels: {app: a}}, spec: {restartPolicy: %s, containers: [{name: app, image: x, envFrom: [{configMapRef: {name: %s}}]}]}}`
	for kind, spec := range map[string]string{
		"StatefulSet": "selector: {matchLabels: {app: a}}, " + fmt.Sprintf(pod, "Always", "statefulset"),
		"DaemonSet":   "selector: {matchLabels: {app: a}}, " + fmt.Sprintf(pod, "Always", "daemonset"),
		"CronJob":     "schedule: '@daily', jobTemplate: {spec: {" + fmt.Sprintf(pod, "Never", "cronjob") + "}}",
	} {
		group := "apps"
		if kind == "CronJob" {
			group = "batch"
		}
		ns.Apply(fmt.Sprintf("{apiVersion: %s/v1, kind: %s, metadata: {name: a}, spec: {%s}}", group, kind, spec))
		ns.ConfigMap(strings.ToLower(kind), "key", kind)
	}
	succeeds(t, "expose", "sts/a", "daemonsets.apps/a", "CronJob/a", "-n", ns.Name)
	for _, kind := range []string{"StatefulSet", "DaemonSet", "CronJob"} {
		lower := strings.ToLower(kind)
		for _, piece := range []string{"status", "events", "logs"} {
			ns.Await(lower+"-a-"+piece, "Serving")
		}
		contains(t, succeeds(t, "read", ns.Expand("workload://NS/"+lower+"/a")), kind+" a")
		equal(t, succeeds(t, "read", ns.Expand("configmap://NS/"+lower+"/key")), kind)
	}
	contains(t, succeeds(t, "expose", "cj/a", "-n", ns.Name, "--without=logs"), "cronjob-a-logs deleted", "cronjob-a-workload configured")
}

func TestExposeANamespaceForGitNeedsNoCluster(t *testing.T) {
	t.Parallel()
	out := succeeds(t, "expose", "namespace/default", "-l", "team!=a", "--without=logs", "--dry-run=client", "-o", "yaml", "--kubeconfig", file(t, ""))
	applied, err := harness.Cluster.Kubectl(t.Context(), "apply", "--dry-run=server", "-f", file(t, out))
	harness.Check(t, err)
	equal(t, applied, report("created (server dry run)", "problems symptoms workloads changes metrics objects configmaps secrets"))
}

const authorWithoutSecrets = `
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: author}
rules:
  - {apiGroups: [mcpres.dev], resources: [mcpresources], verbs: ["*"]}
  - {apiGroups: [apps, batch, autoscaling, policy, networking.k8s.io, discovery.k8s.io, metrics.k8s.io], resources: ["*"], verbs: [get, list]}
  - apiGroups: [""]
    resources: [pods, services, events, configmaps, persistentvolumeclaims, resourcequotas, limitranges, serviceaccounts]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: author}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: author}
subjects: [{kind: User, name: author}]
`

func TestExposeSaysWhatAnAuthorCanLeaveOut(t *testing.T) {
	t.Parallel()
	ns := harness.NewNamespace(t)
	ns.Apply(authorWithoutSecrets)
	ns.Apply(fmt.Sprintf(teamObjects, "apples"))
	run := func(args ...string) (stderr string, err error) {
		p := start(t, append([]string{"expose", "--as=author", "--wait=false", "-n", ns.Name}, args...)...)
		err = p.Wait()
		return p.stderr.String(), err
	}
	// The role and the admission policy take a moment to come into force.
	harness.Eventually(t, func() error {
		stderr, err := run("namespace/"+ns.Name, "--without=usage", "--dry-run=server")
		if err == nil || !strings.Contains(stderr, "run it again with: --without logs,secrets,usage\n") {
			return fmt.Errorf("failed: %t, with:\n%s", err != nil, stderr)
		}
		return nil
	})
	stderr, err := run("namespace/"+ns.Name, "--without=logs,secrets,usage")
	harness.Check(t, err)
	equal(t, stderr, "Note: Roles and RoleBindings are left out, because you may not list them.\n")

	// Of one workload, a refusal of the view alone is a warning.
	ns.Apply(strings.Replace(authorWithoutSecrets, " networking.k8s.io,", "", 1))
	harness.Eventually(t, func() error {
		stderr, err := run("deployment/apples", "--without=logs,secrets", "--dry-run=server")
		if err == nil && !strings.HasPrefix(stderr, `Warning: mcpresources.mcpres.dev "deployment-apples-workload" is forbidden`) {
			err = fmt.Errorf("no warning in %q", stderr)
		}
		return err
	})
}

func TestExposeANamespaceFailures(t *testing.T) {
	t.Parallel()
	for want, args := range map[string][]string{
		"namespace typo was not found":                             {"namespace/typo"},
		`"a.b" is not a valid namespace name`:                      {"namespace/a.b"},
		"namespace/a does not match --namespace b":                 {"namespace/a", "-n", "b"},
		"it must not be empty":                                     {"namespace/a", "-l", ""},
		"must be NAMESPACE/NAME":                                   {"namespace/a", "--opt-in=a/b/c", "--dry-run=client", "-o", "yaml"},
		"give it once":                                             {"namespace/a", "-l", "a=1", "-l", "b=2"},
		`unknown part "log"; choose from logs, events, configmaps`: {"namespace/a", "--without", "log"},
		"--selector is only for namespace/NAME":                    {"deployment/a", "-l", "a=1"},
		"secret/a conflicts with --without secrets":                {"secret/a", "--without", "secrets"},
	} {
		contains(t, fails(t, append([]string{"expose"}, args...)...), want)
	}
}
