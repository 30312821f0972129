package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/transport"

	"github.com/mcpres/mcpres/hack/bench/rig"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
)

// release names the chart's release, its namespace and the operator's ServiceAccount.
const release = "mcpres-incidents"

// install adds the chart's CRDs, accounts, RBAC and admission policy. The operator runs outside the cluster.
func (c *cluster) install(ctx context.Context, served []string) error {
	objects, err := c.RenderChart(ctx, localcluster.Release{
		Name: release, Namespace: release, Served: served, Values: `clusterScoped: [{namespaces: ["*"], resources: ["*"]}]`,
	})
	if err != nil {
		return err
	}
	for _, namespace := range append([]string{release}, served...) {
		if namespace == metav1.NamespaceSystem {
			continue
		}
		if err := c.addNamespace(ctx, namespace); err != nil {
			return err
		}
	}
	groups := []string{"apiextensions.k8s.io", "rbac.authorization.k8s.io", "admissionregistration.k8s.io"}
	for _, object := range objects {
		if object.GetKind() != "ServiceAccount" && !slices.Contains(groups, object.GroupVersionKind().Group) {
			continue
		}
		if err := c.add(ctx, object); err != nil {
			return err
		}
	}
	return c.run(ctx, release, [][]string{{"wait", "crd", "--selector", ownLabel, "--for=condition=Established"}})
}

// startOperator runs `mcpres serve` on loopback as the chart's ServiceAccount, and connects as the chart's client.
func (c *cluster) startOperator(ctx context.Context, program, prometheusURL string, served []string) (*mcp.ClientSession, error) {
	dir, err := os.MkdirTemp("", release)
	if err != nil {
		return nil, err
	}
	c.onCleanUp(func(context.Context) error { return os.RemoveAll(dir) })
	kubeconfig := filepath.Join(dir, "kubeconfig")
	token, err1 := c.Token(ctx, release, release+"-client", "mcpres")
	listener, err2 := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	if err := errors.Join(listener.Close(), c.writeOperatorKubeconfig(ctx, kubeconfig)); err != nil {
		return nil, err
	}

	address := listener.Addr().String()
	cmd := exec.CommandContext(ctx, program, "serve", "--kubeconfig", kubeconfig, "--namespaces", strings.Join(served, ","),
		"--prometheus-url", prometheusURL, "--cluster-scoped=*=*", "--leader-election-namespace", release, "--leader-election-id", release,
		"--mcp-bind-address", address, "--health-probe-bind-address=0", "--rate-limit=0", "--log-level=error")
	// The audit lines would bury the report.
	log, err := os.Create(filepath.Join(dir, "log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	running, ended := context.WithCancel(ctx)
	go func() {
		_ = cmd.Wait() // It is killed in the end.
		ended()
	}()
	c.onCleanUp(func(context.Context) error {
		_ = cmd.Process.Kill() // It may have ended.
		<-running.Done()
		return nil
	})

	var session *mcp.ClientSession
	err = rig.Await(running, 500*time.Millisecond, func() (err error) {
		session, err = c.connect(ctx, &mcp.StreamableClientTransport{
			Endpoint:   "http://" + address + "/mcp",
			HTTPClient: &http.Client{Transport: transport.NewBearerAuthRoundTripper(token, http.DefaultTransport)},
		})
		return err
	})
	if err != nil {
		output, _ := os.ReadFile(log.Name())
		return nil, fmt.Errorf("starting mcpres: %w\n%s", err, output)
	}
	return session, nil
}

func (c *cluster) writeOperatorKubeconfig(ctx context.Context, path string) error {
	config := rest.AnonymousClientConfig(c.Config)
	token, err := c.Token(ctx, release, release)
	if err := errors.Join(err, rest.LoadTLSFiles(config)); err != nil {
		return err
	}
	return clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: release,
		Contexts:       map[string]*clientcmdapi.Context{release: {Cluster: release, AuthInfo: release}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{release: {Token: token}},
		Clusters: map[string]*clientcmdapi.Cluster{release: {
			Server: config.Host, CertificateAuthorityData: config.CAData, TLSServerName: config.ServerName, InsecureSkipTLSVerify: config.Insecure,
		}},
	}, path)
}

// startPeer runs the peer as its users do: over stdio, with the person's own kubeconfig.
func (c *cluster) startPeer(ctx context.Context) (*mcp.ClientSession, error) {
	program, err := rig.InstallPeer(ctx)
	if err != nil {
		return nil, fmt.Errorf("installing %s: %w", rig.PeerName, err)
	}
	cmd := exec.CommandContext(ctx, program, "--read-only")
	cmd.Env = append(os.Environ(), "KUBE_CLIENT_QPS=1000", "KUBE_CLIENT_BURST=1000")
	return c.connect(ctx, &mcp.CommandTransport{Command: cmd})
}

func (c *cluster) connect(ctx context.Context, over mcp.Transport) (*mcp.ClientSession, error) {
	session, err := mcp.NewClient(&mcp.Implementation{Name: release, Version: "1"}, nil).Connect(ctx, over, nil)
	if err == nil {
		c.onCleanUp(func(context.Context) error {
			_ = session.Close() // After Ctrl-C its server is gone already.
			return nil
		})
	}
	return session, err
}
