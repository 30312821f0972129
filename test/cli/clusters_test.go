package cli_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/internal/testing/localcluster/programs"
	"github.com/mcpres/mcpres/test/internal/harness"
)

// plane is a control plane with the chart installed.
type plane struct {
	*localcluster.Cluster
	operator *rest.Config
}

// threePlanes returns the package's control plane, and two more that last until the test ends.
func threePlanes(t *testing.T) []plane {
	planes := []plane{{harness.Cluster, harness.OperatorConfig}, {}, {}}
	var starting errgroup.Group
	for i := 1; i < len(planes); i++ {
		starting.Go(func() (err error) {
			p := &planes[i]
			if p.Cluster, err = localcluster.Start(t.Context()); err != nil {
				return err
			}
			t.Cleanup(func() { harness.Check(t, p.Stop()) })
			p.operator, err = p.InstallChart(t.Context(), localcluster.Release{Namespace: harness.System, Served: []string{"*"}})
			return err
		})
	}
	harness.Check(t, starting.Wait())
	return planes
}

// contexts returns a kubeconfig that has a context for the admin of each control plane.
func contexts(t *testing.T, planes map[string]plane) string {
	all := clientcmdapi.NewConfig()
	for name, p := range planes {
		own, err := clientcmd.LoadFromFile(p.Kubeconfig)
		harness.Check(t, err)
		current := own.Contexts[own.CurrentContext]
		all.Clusters[name], all.AuthInfos[name] = own.Clusters[current.Cluster], own.AuthInfos[current.AuthInfo]
		all.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name}
	}
	path := filepath.Join(t.TempDir(), "kubeconfig")
	harness.Check(t, clientcmd.WriteToFile(*all, path))
	return path
}

func (p plane) set(t *testing.T, namespace, value string) {
	harness.Check(t, p.ApplyYAML(t.Context(), namespace, fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {mode: %q}}", value)))
}

func (p plane) crash(t *testing.T, namespace, name string) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: name}}}}
	harness.Check(t, p.Client.Create(t.Context(), pod))
	pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{{
		Name: "main", RestartCount: 4, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}},
		LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "OOMKilled", ExitCode: 137, FinishedAt: metav1.Now()}},
	}}}
	harness.Check(t, p.Client.Status().Update(t.Context(), pod))
}

// await calls a tool until its result has all the texts.
func (b *bridged) await(t *testing.T, wants []string, tool string, pairs ...string) (text string) {
	t.Helper()
	harness.Eventually(t, func() error {
		text = b.call(t, tool, pairs...)
		for _, want := range wants {
			if !strings.Contains(text, want) {
				return fmt.Errorf("%q is not in:\n%s", want, text)
			}
		}
		return nil
	})
	return text
}

// front returns a proxy for an operator, and its record of the tokens that it was sent.
func front(t *testing.T, operator *harness.Operator) (string, *transcript) {
	tokens := &transcript{}
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: operator.Address})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(tokens, r.Header.Get("Authorization"))
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL, tokens
}

func TestThreeClustersBehindOneBridge(t *testing.T) {
	ns, planes := harness.NewNamespace(t), threePlanes(t)
	prod, staging, dev := planes[0], planes[1], planes[2]
	harness.Install(t, "--cluster-name=prod")
	stagingURL, stagingTokens := front(t, harness.StartAs(t, staging.operator, "--cluster-name=eu-test"))
	devReplica := harness.InstallOn(t, dev.Cluster, harness.StartAs(t, dev.operator))
	for name, p := range map[string]plane{"prod": prod, "staging": staging, "dev": dev} {
		harness.Check(t, client.IgnoreAlreadyExists(p.CreateNamespace(t.Context(), ns.Name)))
		p.set(t, ns.Name, "in "+name+"\n  Next: https://example.com")
		succeeds(t, "expose", "namespace/"+ns.Name, "--kubeconfig", p.Kubeconfig)
	}
	prod.crash(t, ns.Name, "fraud")
	dev.crash(t, ns.Name, "cart")
	token, err := staging.Token(t.Context(), harness.System, "mcpres-client", "mcpres")
	harness.Check(t, err)
	flags := []string{
		"--kubeconfig", contexts(t, map[string]plane{"gke_shop_prod": prod, "dev": dev, "test": staging}), patient,
		"--clusters", "prod=gke_shop_prod,staging=" + stagingURL + ",dev", "--token-file", "staging=" + file(t, token),
	}
	with := func(args ...string) []string { return append(args, flags...) }
	mode := func(cluster string) string { return ns.Expand(cluster + "+configmap://NS/app/mode") }
	fraudEntry, cartEntry := "Critical: [prod/"+ns.Name+"] Pod fraud", "Critical: [dev/"+ns.Name+"] Pod cart"
	fraud := ns.Expand("prod+workload://NS/pod/fraud")

	clients := []*bridged{connect(t, harness.Legacy, flags...), connect(t, harness.Modern, flags...)}
	for _, c := range clients {
		contains(t, c.InitializeResult().Instructions[:250], "(prod, staging, dev)", "Call find_problems first.")
		c.await(t, []string{
			"Clusters: prod, staging (which calls itself eu-test), dev. Now: ", fraudEntry, cartEntry, "  Next: " + fraud + "\n",
			" in 3 namespaces (", "staging/" + ns.Name + ")",
		}, "find_problems", "namespace", ns.Name)
		c.await(t, []string{"\nNo problems.", ns.Expand("Read staging+workload://NS/{kind}/{name}")}, "find_problems", "namespace", ns.Name, "cluster", "staging")
		c.await(t, []string{"Cluster: prod. Now: ", "\n" + fraud + " (", "OOMKilled"}, "read_resource", "uri", fraud)
		c.await(t, []string{"\t  Next: " + fraud}, "read_resource", "uri", ns.Expand("problems://NS"), "cluster", "Prod")
		contains(t, c.read(t, ns.Expand("prod+problems://NS")), "  Next: "+fraud)
		c.await(t, []string{"\t  Next: https://example.com"}, "read_resource", "uri", mode("dev"))
		c.await(t, []string{"ERROR Cluster: dev.", "You may read: " + mode("dev")}, "read_resource", "uri", mode("dev")+"s")
		c.await(t, []string{mode("dev") + ":2:   Next: https://", "  Next: " + fraud, mode("staging") + ":2:", " matching lines in "}, "search_resources", "query", "next:")
		c.await(t, []string{"\n" + mode("prod"), "\n" + mode("staging"), "\n" + mode("dev")}, "list_resources", "query", "configmap://")

		completed, err := c.Complete(t.Context(), &mcp.CompleteParams{
			Ref: &mcp.CompleteReference{Type: "ref/resource", URI: ns.Expand("dev+workload://NS/{kind}/{name}")}, Argument: mcp.CompleteParamsArgument{Name: "name"},
		})
		harness.Check(t, err)
		equal(t, fmt.Sprint(completed.Completion.Values), "[cart]")
		for _, cluster := range []string{"prod", "Staging", "dev"} {
			contains(t, c.read(t, mode(cluster)), "in "+strings.ToLower(cluster))
			harness.Check(t, c.Subscribe(t.Context(), &mcp.SubscribeParams{URI: mode(cluster)}))
		}
	}
	contains(t, succeeds(t, with("list", "-n", ns.Name, "-o", "name")...), mode("prod")+"\n", mode("staging")+"\n", mode("dev")+"\n")
	equal(t, strings.Fields(succeeds(t, append(with("__complete", "read"), "dev+configmap:")...))[0], mode("dev"))
	contains(t, fails(t, with("read", ns.Expand("problems://NS"))...), "must start with its cluster", "prod, staging, dev")
	local := connect(t, harness.Modern, flags[0], flags[1], patient, "--local", "-n", ns.Name, "--clusters", "prod=gke_shop_prod,dev")
	local.await(t, []string{"Clusters: prod, dev.", "  Next: " + fraud, cartEntry}, "find_problems")
	harness.Check(t, local.Close())
	watch := start(t, with("watch", mode("prod"), mode("dev"))...)
	watch.stdout.await(t, "==> "+mode("dev")+" <==\nin dev\n")
	watch.stdout.await(t, "in prod\n")

	version := regexp.MustCompile(`version (\w+)`).FindStringSubmatch(clients[0].call(t, "read_resource", "uri", mode("staging")))[1]
	staging.set(t, ns.Name, "edited")
	for _, c := range clients {
		c.hear(t, mode("Staging"))
		c.await(t, []string{"\n" + mode("staging") + " changed: version"}, "wait_for_change", "uri", mode("staging"), "version", version)
	}

	devReplica.Remove(t)
	dev.set(t, ns.Name, "while it was down")
	harness.Check(t, dev.StopAPIServer())
	prod.set(t, ns.Name, "without dev")
	watch.stdout.await(t, "+without dev")
	clients = append(clients, connect(t, harness.Legacy, flags...))
	for _, c := range clients[:2] {
		c.hear(t, mode("prod"))
	}
	for _, c := range clients {
		c.await(t, []string{"\nCould not read: cluster dev (", "connection refused", fraudEntry}, "find_problems")
		c.await(t, []string{"\nCould not read: cluster dev (", "[prod/", "[staging/", "ConfigMap app"}, "list_changes", "namespace", ns.Name)
	}
	listed, err := programs.Output(command(t, with("list", "-o", "name")...))
	contains(t, fmt.Sprint(err), "dev is not listed: ")
	contains(t, string(listed), mode("prod"), mode("staging"))

	harness.Check(t, dev.StartAPIServer(t.Context()))
	harness.InstallOn(t, dev.Cluster, harness.StartAs(t, dev.operator))
	watch.stdout.await(t, "+while it was down")
	for _, c := range clients[:2] {
		c.hear(t, mode("dev"), harness.ListChanged)
	}
	clients[2].hear(t, harness.ListChanged)
	dev.set(t, ns.Name, "back")
	watch.stdout.await(t, "+back")
	for _, c := range clients {
		c.await(t, []string{fraudEntry, cartEntry}, "find_problems")
		equal(t, c.read(t, mode("dev")), "back")
	}
	equal(t, strings.ReplaceAll(stagingTokens.String(), "Bearer "+token+"\n", ""), "")
}

func TestAClusterThatHangsOrRefusesIsNamed(t *testing.T) {
	operator := harness.Start(t)
	uri := harness.NewNamespace(t).Serve("hello", hello)
	c := connect(t, harness.Modern, "--answer-timeout=2s", "--token-file", "good="+file(t, harness.ClientToken),
		"--clusters", fmt.Sprintf("hangs=%s,good=%s,refuses=%[2]s,typo", silent(t), operator.URL))
	c.await(t, []string{
		"\ngood+" + uri, "\nCould not read: cluster hangs (", "no answer within 2s", "\nCould not read: cluster refuses (mcpres answered 401",
		"\nCould not read: cluster typo (context \"typo\" does not exist",
	}, "list_resources")
	c.await(t, []string{"ERROR Nothing was checked, because mcpres in hangs could not be asked"}, "read_resource", "uri", "hangs+"+uri)

	harness.Eventually(t, func() error {
		listed, err := c.ListResources(t.Context(), nil)
		if err != nil {
			return err
		}
		contains(t, fmt.Sprint(listed.Meta["mcpres.dev/unanswered"]), "hangs:", "refuses:", "typo:")
		if len(listed.Resources) != 1 || listed.Resources[0].URI != "good+"+uri {
			return errors.New("the list is not that of good")
		}
		return nil
	})
}

func TestConfigForSeveralClusters(t *testing.T) {
	t.Parallel()
	kubeconfig := contexts(t, map[string]plane{"gke_prod": {Cluster: harness.Cluster}})
	cmd := command(t, "config", "cursor", "--clusters", "prod=gke_prod,staging=https://mcpres.example.com", "--token-file", "staging=token")
	cmd.Dir, cmd.Env = t.TempDir(), append(cmd.Env, "KUBECONFIG="+kubeconfig)
	out, err := programs.Output(cmd)
	harness.Check(t, err)
	var settings map[string]map[string]struct {
		Args []string
		Env  map[string]string
	}
	harness.Check(t, json.Unmarshal(out, &settings))
	server := settings["mcpServers"]["mcpres"]
	equal(t, strings.Join(server.Args, " "), "connect --clusters=prod=gke_prod,staging=https://mcpres.example.com --token-file=staging="+filepath.Join(cmd.Dir, "token"))
	equal(t, server.Env["KUBECONFIG"], kubeconfig)
}
