package security_test

import (
	"fmt"
	"html"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/operator"
	"github.com/mcpres/mcpres/internal/resource/expose"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/test/internal/harness"
)

// exposed is a namespace as `mcpres expose` serves it, with Secret values wherever they end up in practice.
type exposed struct {
	harness.Namespace
	*canaries

	t         *testing.T
	resources []*v1alpha1.McpResource
	// wants are, by URI, the words around the values. They show that a read passed by them.
	wants map[string][]string
}

// It runs alone, since its operator leads.
func TestNoSecretValueLeavesAnExposedNamespace(t *testing.T) {
	e := &exposed{Namespace: harness.NewNamespace(t), canaries: newCanaries(), t: t, wants: map[string][]string{}}
	e.declare()
	web, worker := e.runWeb(), e.runWorker()
	first := e.install()
	_, err := harness.Cluster.Kubectl(t.Context(), "wait", "mcpr/namespace-changes", "--namespace", e.Name, "--for=condition=Recording", "--timeout=2m")
	harness.Check(t, err)
	e.printInnerValues(web)
	e.crash(worker, "login refused with "+e.values["a rotated value"]+" and "+e.values["a deleted value"]+" today", "login refused with [REDACTED] and [REDACTED] today")
	e.copyElsewhere()
	t.Run("installed", func(t *testing.T) {
		w := first.Wire(harness.Modern)
		e.check(t, w, true)
		e.checkNarrowed(t, w)
		e.checkLateSecret(t, w)
	})

	first.Stop()
	e.Secret("rotated", "word", e.plant("a value that was never printed"))
	e.Delete(&corev1.Secret{}, "deleted")
	t.Run("after a restart", func(t *testing.T) { e.check(t, e.install().Wire(harness.Modern), true) })
	t.Run("with --local", func(t *testing.T) {
		local, err := operator.StartLocal(t.Context(), harness.Cluster.Config, operator.LocalOptions{
			Resources: e.resources, Unreadable: func(*v1alpha1.McpResource, *failure.Error) {},
		})
		harness.Check(t, err)
		e.check(t, &harness.Wire{URL: "http://localhost/mcp", Era: harness.Modern, Client: &http.Client{Transport: toLocal{local}}}, false)
	})
}

func (e *exposed) install() *harness.Operator {
	return harness.Start(e.t, "--namespaces="+e.Name, "--rate-limit=0", "--leader-elect", "--leader-election-namespace="+e.Name)
}

func (e *exposed) want(uri string, texts ...string) {
	e.wants[e.Expand(uri)] = append(e.wants[e.Expand(uri)], texts...)
}

// declare creates what `expose` writes: for all, with a selector, and without logs. It adds a custom kind.
func (e *exposed) declare() {
	e.Apply(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: more},
 rules: [{apiGroups: [coordination.k8s.io, mcpres.dev, canaries.example], resources: [leases, mcphistories, widgets], verbs: ["*"]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: more},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: more}, subjects: [{kind: ServiceAccount, namespace: mcpres-system, name: mcpres}]}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.canaries.example},
 spec: {group: canaries.example, scope: Namespaced, names: {kind: Widget, plural: widgets},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
	e.resources = expose.Namespace(e.Name, nil, nil).Wanted
	e.resources = append(e.resources,
		manifest(e.t, e.Namespace, "widget", "source: {object: {apiVersion: canaries.example/v1, resource: widgets, name: gadget}}"))
	for suffix, plan := range map[string]expose.Plan{
		"team":  expose.Namespace(e.Name, &metav1.LabelSelector{MatchLabels: map[string]string{"team": "a"}}, nil),
		"quiet": expose.Namespace(e.Name, nil, expose.Without{v1alpha1.PartLogs}),
	} {
		for _, resource := range plan.Wanted {
			resource.Name, resource.Spec.URI = resource.Name+"-"+suffix, suffix+"-"+resource.Spec.URI
			e.resources = append(e.resources, resource)
		}
	}
	for _, resource := range e.resources {
		if problems := resource.Spec.Source.Problems; problems != nil {
			problems.Kinds = []v1alpha1.CustomKind{{APIVersion: "canaries.example/v1", Resource: "widgets"}}
		}
		harness.Check(e.t, harness.Cluster.Client.Create(e.t.Context(), resource.DeepCopy()))
	}
}

func (e *exposed) deploy(name, container string) {
	e.Apply(fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s, labels: {team: a}}, spec: {selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s, team: a}}, spec: {containers: [{name: app, image: app, %s}]}}}}`, name, container))
}

func (e *exposed) run(name, container string) *localcluster.Pod {
	e.deploy(name, container)
	pods, err := harness.Cluster.Kubelet.RunDeployment(e.t.Context(), e.Name, name)
	harness.Check(e.t, err)
	return pods[0]
}

func (e *exposed) theirSettings(colour string) {
	e.Apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs, labels: {team: b}}, data: {COLOUR: " + colour + "}}")
}

func (e *exposed) runWeb() *localcluster.Pod {
	e.Secret("web",
		"DATABASE_URL", "postgres://writer:"+e.plant("a password in a URL")+"@db/orders",
		"application.yaml", "db:\n  user: writer\n  password: "+e.plant("a password in YAML")+"\n",
		"config.json", "{\n  \"level\": \"INFO\",\n  \"apiKey\": \""+e.plant("a key in JSON")+"\"\n}\n",
		".env", "MODE=careful\nSESSION_SECRET="+e.plant("a secret in .env")+"\n",
		"phrase", e.plant("a quoted value")+`'&<"`+e.plant("the end of a quoted value"))
	e.theirSettings("vermilion")
	return e.run("web", "envFrom: [{secretRef: {name: web}}, {configMapRef: {name: theirs}}], env: [{name: SMTP_PASSWORD, value: "+e.plant("a literal env value")+"}]")
}

func (e *exposed) runWorker() *localcluster.Pod {
	e.Secret("rotated", "word", e.plant("a rotated value"))
	e.Secret("deleted", "word", e.plant("a deleted value"))
	return e.run("worker", "envFrom: [{secretRef: {name: rotated}}, {secretRef: {name: deleted}}]")
}

// printInnerValues has a pod print parts of its Secret's values, and values in other spellings.
func (e *exposed) printInnerValues(web *localcluster.Pod) {
	quoted := e.values["a quoted value"] + `'&<"` + e.values["the end of a quoted value"]
	web.Container("app").Log(`{"level": "INFO", "message": "starting"}`,
		"page shows "+html.EscapeString(quoted)+" again", "running with '"+strings.ReplaceAll(quoted, "'", `'\''`)+"' again")
	e.want("logs://NS/deployment/web", `{"level": "INFO", "message": "starting"}`, "page shows [REDACTED] again", "running with '[REDACTED]' again")
	const sentence = "could not migrate as writer/%s with %s or %s or %s or %s today"
	e.crash(web, fmt.Sprintf(sentence, e.values["a password in a URL"], e.values["a password in YAML"], e.values["a key in JSON"],
		e.values["a secret in .env"], e.values["a literal env value"]), strings.ReplaceAll(sentence, "%s", "[REDACTED]"))
}

// crash has a pod say the same in its log, its termination message and a probe's output.
func (e *exposed) crash(running *localcluster.Pod, message, redacted string) {
	ctx, app := e.t.Context(), running.Container("app")
	app.Log("fatal: " + message)
	harness.Check(e.t, app.Exit(ctx, 3))
	harness.Check(e.t, app.Wait(ctx, "CrashLoopBackOff"))
	pod := &corev1.Pod{}
	harness.Check(e.t, harness.Cluster.Client.Get(ctx, client.ObjectKey{Namespace: e.Name, Name: running.Name}, pod))
	// As a further crash, since the history has recorded the first without a message.
	status := &pod.Status.ContainerStatuses[0]
	ended := status.LastTerminationState.Terminated
	status.RestartCount, ended.Message, ended.FinishedAt = status.RestartCount+1, message, metav1.NewTime(ended.FinishedAt.Add(time.Second))
	harness.Check(e.t, harness.Cluster.Client.Status().Update(ctx, pod))
	e.warn(corev1.ObjectReference{Kind: "Pod", Name: pod.Name, UID: pod.UID}, "Unhealthy", "Readiness probe failed: "+message)
	name := pod.Labels["app"]
	for _, uri := range []string{"logs://NS/deployment/" + name, "workload://NS/deployment/" + name, "object://NS/pod/" + pod.Name, "problems://NS", "events://NS"} {
		e.want(uri, redacted)
	}
}

func (e *exposed) warn(about corev1.ObjectReference, reason, message string) {
	about.APIVersion, about.Namespace = "v1", e.Name
	e.Put(&corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: about.Name}, InvolvedObject: about,
		Type: corev1.EventTypeWarning, Reason: reason, Message: message, LastTimestamp: metav1.Now(),
	})
}

// copyElsewhere puts a credential where no pod that uses its Secret is involved.
func (e *exposed) copyElsewhere() {
	value := e.plant("a value outside its pod")
	e.Secret("shared", "password", value, "user", "postgres")
	sentence, redacted := "postgres sent "+value+" upstream", "postgres sent [REDACTED] upstream"
	proxy := e.run("proxy", "args: ["+sentence+"]")
	proxy.Container("app").Log(sentence)
	e.run("proxy", "args: [quiet]")
	e.ConfigMap("settings", "note", sentence)
	e.theirSettings("turquoise")
	e.Apply(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: door, annotations: {note: ` + sentence + `}},
  spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}`)
	e.warn(corev1.ObjectReference{Kind: "Service", Name: "balancer"}, "SyncFailed", sentence)
	harness.Eventually(e.t, func() error {
		return harness.Cluster.ApplyYAML(e.t.Context(), e.Name, `{apiVersion: canaries.example/v1, kind: Widget, metadata: {name: gadget},
  status: {conditions: [{type: Ready, status: "False", reason: Refused, lastTransitionTime: "2020-01-01T00:00:00Z", message: `+sentence+`}]}}`)
	})
	for _, uri := range []string{
		"logs://NS/pod/" + proxy.Name, "object://NS/replicaset/" + proxy.Name[:strings.LastIndexByte(proxy.Name, '-')], "configmap://NS/settings/note",
		"object://NS/configmap/settings", "object://NS/ingress/door", "events://NS", "mcp://NS/widget", "problems://NS",
	} {
		e.want(uri, redacted)
	}
}

// text returns the text of a read or a tool's result, or the error.
func text(t *testing.T, reply *harness.Reply) string {
	if reply.Result == nil {
		return reply.Body
	}
	result := decode[struct{ Contents, Content []struct{ Text string } }](t, reply.Result)
	return fmt.Sprint(result.Contents, result.Content)
}

// check searches every output. Those that come before the wanted words appear count too.
func (e *exposed) check(t *testing.T, w *harness.Wire, recorded bool) {
	search := func(what, output string) {
		for where, around := range e.find(output) {
			t.Errorf("%s: %s got out: %q", what, where, around)
		}
	}
	ask := func(what string, reply *harness.Reply) string {
		search(what, reply.Body)
		return text(t, reply)
	}
	served(t, w.Initialize(t))
	for uri, wants := range e.wants {
		harness.Eventually(t, func() error {
			got := ask(uri, read(t, w, uri))
			lacking := slices.DeleteFunc(slices.Clone(wants), func(want string) bool { return strings.Contains(got, want) })
			return unless(len(lacking) == 0, fmt.Sprintf("%s lacks %q:\n%s", uri, lacking, got))
		})
		if strings.HasPrefix(uri, "logs:") {
			for _, arguments := range []object{{"uri": uri}, {"uri": uri, "previous": true}, {"uri": uri, "grep": "with|sent"}} {
				ask("query_logs", tool(t, w, "query_logs", arguments))
			}
		}
	}
	for _, listed := range decode[struct{ Resources []struct{ URI string } }](t, served(t, w.Call(t, "resources/list", nil)).Result).Resources {
		ask(listed.URI, read(t, w, listed.URI))
	}
	for name, arguments := range map[string]object{"find_problems": {}, "list_changes": {}, "search_resources": {"query": "upstream"}} {
		ask(name, served(t, tool(t, w, name, arguments)))
	}
	for _, arguments := range []object{{"namespace": e.Name}, {"namespace": e.Name, "grep": "with|sent"}} {
		if got := ask("query_logs", tool(t, w, "query_logs", arguments)); !strings.Contains(got, "[REDACTED]") {
			t.Errorf("the namespace's logs lack the lines with the values:\n%s", got)
		}
	}
	for _, kind := range []string{"pods", "replicasets", "configmaps", "ingresses"} {
		ask("list_objects", served(t, tool(t, w, "list_objects", object{"namespace": e.Name, "kind": kind})))
	}
	if recorded {
		harness.Eventually(t, func() error {
			stored := strings.Join(storedHistory(t, e.Name), "\n")
			search("the stored history", stored)
			return unless(strings.Contains(stored, "could not migrate as writer/[REDACTED]") && strings.Contains(stored, "postgres sent [REDACTED] upstream"),
				"the stored history lacks the words around the values: "+stored)
		})
	}
}

// checkNarrowed reads what `expose -l team=a` and `expose --without logs` serve.
func (e *exposed) checkNarrowed(t *testing.T, w *harness.Wire) {
	awaitReply(t, func() *harness.Reply { return read(t, w, e.Expand("workload://NS/deployment/web")) }, "turquoise")
	for uri, hidden := range map[string][]string{
		"team-workload://NS/deployment/web": {"vermilion", "turquoise"}, "team-changes://NS": {"vermilion", "turquoise"},
		"quiet-workload://NS/deployment/web": {"could not migrate"}, "quiet-events://NS": {"could not migrate"},
		"quiet-problems://NS": {"could not migrate"}, "quiet-changes://NS": {"could not migrate"},
	} {
		got := text(t, served(t, read(t, w, e.Expand(uri))))
		if slices.ContainsFunc(hidden, func(part string) bool { return strings.Contains(got, part) }) {
			t.Errorf("%s shows one of %q:\n%s", uri, hidden, got)
		}
	}
}

// checkLateSecret stores a value in the history before a Secret holds it.
func (e *exposed) checkLateSecret(t *testing.T, w *harness.Wire) {
	const value = "marigoldmeadow"
	stored := func(want bool) func() error {
		return func() error {
			return unless(strings.Contains(strings.Join(storedHistory(t, e.Name), "\n"), value) == want, fmt.Sprintf("want %s in the stored history: %v", value, want))
		}
	}
	e.ConfigMap("early", "note", "we chose "+value+" then")
	harness.Eventually(t, stored(true))
	e.Secret("late", "password", value)
	harness.Eventually(t, stored(false))
	awaitReply(t, func() *harness.Reply { return read(t, w, e.Expand("configmap://NS/early/note")) }, "we chose [REDACTED] then")
	e.adopt("a value that became a Secret's later", value)
}
