package cli_test

import (
	"strings"
	"testing"

	"github.com/mcpres/mcpres/test/internal/harness"
)

const deployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      imagePullSecrets: [{name: pull}]
      initContainers:
        - {name: init, image: x, envFrom: [{configMapRef: {name: app}}, {secretRef: {name: db}}]}
      containers:
        - name: app
          image: x
          env:
            - {name: A, valueFrom: {configMapKeyRef: {name: by-key, key: a, optional: true}}}
            - {name: B, valueFrom: {secretKeyRef: {name: by-key, key: a, optional: true}}}
      volumes:
        - {name: a, configMap: {name: mounted}}
        - {name: b, secret: {secretName: mounted}}
        - {name: c, projected: {sources: [{configMap: {name: projected}}, {secret: {name: projected}}, {configMap: {name: app}}]}}
`

func TestExposeADeployment(t *testing.T) {
	harness.Install(t, "--shared-uri-namespaces=")
	ns := harness.NewNamespace(t)
	ns.Apply(deployment)
	ns.ConfigMap("app", "settings.yaml", "colour: blue\n")
	ns.Secret("db", "password", "correct-horse")
	pods, err := harness.Cluster.Kubelet.RunDeployment(t.Context(), ns.Name, "web")
	harness.Check(t, err)
	pods[0].Container("app").Log("signed in with correct-horse")
	report := func(outcome string) (lines string) {
		for name := range strings.FieldsSeq(`deployment-web-workload deployment-web-status deployment-web-events deployment-web-logs
			configmap-app configmap-by-key configmap-mounted configmap-projected secret-by-key secret-db secret-mounted secret-projected secret-pull`) {
			lines += "mcpresource.mcpres.dev/" + name + " " + outcome + "\n"
		}
		return lines
	}

	equal(t, succeeds(t, "expose", "deployment/web", "-n", ns.Name, "--dry-run=server"), report("created (server dry run)"))
	p := start(t, "-n", ns.Name, "expose", "Deploy", "web")
	harness.Check(t, p.Wait())
	equal(t, p.stdout.String(), report("created"))
	contains(t, p.stderr.String(), "Warning: The McpResource "+ns.Name+"/configmap-mounted is not Ready (SourceNotFound)")
	for uri, want := range map[string]string{
		"workload://NS/deployment/web":     "signed in with [REDACTED]",
		"deployment://NS/web/status":       "availableReplicas: 1",
		"deployment://NS/web/events":       "",
		"deployment://NS/web/logs":         "signed in with [REDACTED]",
		"configmap://NS/app/settings.yaml": "colour: blue",
		"secret://NS/db":                   `"password": "[REDACTED]"`,
	} {
		contains(t, succeeds(t, "read", ns.Expand(uri)), want)
	}

	_, err = harness.Cluster.Kubectl(t.Context(), "patch", "mcpr", "deployment-web-logs", "-n", ns.Name, "--type=merge",
		`--patch={"spec": {"redact": {"patterns": ["signed"]}, "source": {"podLogs": {"tailLines": 5}}}}`)
	harness.Check(t, err)
	equal(t, succeeds(t, "expose", "deployment.apps/web", "cm/app", "-n", ns.Name), report("unchanged"))
	contains(t, succeeds(t, "read", ns.Expand("deployment://NS/web/logs")), "[REDACTED] in with")
}

func TestExposeForGitNeedsNoCluster(t *testing.T) {
	t.Parallel()
	manifests := succeeds(t, "expose", "configmap/app", "-n", "shop", "--dry-run=client", "-o", "yaml", "--kubeconfig", file(t, ""))
	equal(t, manifests, `---
apiVersion: mcpres.dev/v1alpha1
kind: McpResource
metadata:
  name: configmap-app
  namespace: shop
spec:
  description: A key of the ConfigMap app.
  source:
    configMap:
      key: $(key)
      name: app
  uri: configmap://shop/app/{key}
`)
	for _, format := range []string{"yaml", "json"} {
		out := succeeds(t, "expose", "cm/app", "secret/app", "--dry-run=client", "-o", format)
		applied, err := harness.Cluster.Kubectl(t.Context(), "apply", "--dry-run=server", "-f", file(t, out))
		harness.Check(t, err)
		contains(t, applied, "configmap-app created", "secret-app created")
	}
}

func TestExposeKeepsLongNamesApart(t *testing.T) {
	harness.SharedInstall(t)
	ns := harness.NewNamespace(t)
	// The cut falls just after a dot, with which no name may end.
	stem := strings.Repeat("a", 231) + "." + strings.Repeat("b", 20)
	for _, last := range []string{"x", "y"} {
		ns.ConfigMap(stem+last, "key", last)
		contains(t, succeeds(t, "expose", "cm/"+stem+last, "-n", ns.Name), " created")
		equal(t, succeeds(t, "read", ns.Expand("configmap://NS/"+stem+last+"/key")), last)
	}
}

func TestExposeFailures(t *testing.T) {
	ns := harness.NewNamespace(t)
	ns.ConfigMap("app")
	ns.Secret("taken")
	ns.Declare("secret-taken", hello)
	contains(t, fails(t, "expose", "cm/typo", "-n", ns.Name), "the ConfigMap typo was not found in namespace "+ns.Name)
	contains(t, fails(t, "expose", "secret/taken", "-n", ns.Name), "exists with another URI or source", "kubectl delete mcpr secret-taken")
	contains(t, fails(t, "expose", "pod/web"), "must be configmap/NAME, secret/NAME or deployment/NAME")
	contains(t, fails(t, "expose", "cm/$(key)", "--dry-run=client"), "is not a valid ConfigMap name")

	failure := func(flags ...string) string {
		p := start(t, append([]string{"expose", "cm/app", "-n", ns.Name}, flags...)...)
		if p.Wait() == nil {
			t.Error("expose succeeded")
		}
		return p.stderr.String()
	}
	contains(t, failure("--timeout=200ms"), "The operator has not yet reconciled", "kubectl get pods")
	harness.Start(t, "--namespaces=default")
	contains(t, failure(), "is not Ready (NamespaceNotServed)")
}
