//go:build e2e

package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

func (h *harness) testCLI(t *testing.T) {
	t.Run("expose and read", func(t *testing.T) {
		h.run(t, h.cli, "expose", "configmap/kube-root-ca.crt", "-n", h.shop)
		h.run(t, h.cli, "expose", "secret/workbench", "-n", h.shop)
		h.awaitReady(t, h.shop)
		uri := "secret://" + h.shop + "/workbench"
		contains(t, h.run(t, h.cli, "list"), uri, "kube-root-ca.crt", counterURI)
		content := h.run(t, h.cli, "read", uri)
		contains(t, content, "WORD", "[REDACTED]")
		if strings.Contains(content, password) {
			t.Errorf("the Secret's value is in:\n%s", content)
		}
	})

	t.Run("with no permissions but the connect role", func(t *testing.T) {
		h.kubectl(t, "create", "serviceaccount", "dev", "-n", h.system)
		h.kubectl(t, "create", "rolebinding", "dev", "-n", h.system, "--role", "mcpres-connect", "--serviceaccount", h.system+":dev")
		kubeconfig, err := clientcmd.NewDefaultClientConfigLoadingRules().Load()
		check(t, err)
		check(t, clientcmdapi.MinifyConfig(kubeconfig))
		current := kubeconfig.Contexts[kubeconfig.CurrentContext]
		current.Namespace = h.system
		kubeconfig.AuthInfos[current.AuthInfo] = &clientcmdapi.AuthInfo{Token: h.kubectl(t, "create", "token", "dev", "-n", h.system)}
		path := filepath.Join(t.TempDir(), "kubeconfig")
		check(t, clientcmd.WriteToFile(*kubeconfig, path))
		contains(t, h.run(t, h.cli, "read", logsURI, "--kubeconfig", path), "started with [REDACTED]")
	})

	t.Run("connect outlives the replicas", func(t *testing.T) {
		var latest []func() string
		for _, era := range eras {
			latest = append(latest, h.subscribeThroughConnect(t, era))
		}
		awaitEdit := func() {
			value, err := h.editCounter()
			check(t, err)
			h.eventually(t, func() error {
				for i, era := range eras {
					if got := latest[i](); got != value {
						return fmt.Errorf("the %s client last read %q, not %q", era, got, value)
					}
				}
				return nil
			})
		}
		awaitEdit()
		h.kubectl(t, "rollout", "restart", "deployment/mcpres", "-n", h.system)
		h.awaitReplicas(t, h.system)
		awaitEdit()
	})
}

// subscribeThroughConnect returns what a stdio client read after its latest notification.
func (h *harness) subscribeThroughConnect(t *testing.T, era string) (latest func() string) {
	updated := make(chan struct{}, 1000)
	client := mcp.NewClient(&mcp.Implementation{Name: "e2e", Version: "1"}, &mcp.ClientOptions{
		ResourceUpdatedHandler: func(context.Context, *mcp.ResourceUpdatedNotificationRequest) { updated <- struct{}{} },
	})
	acknowledged := make(chan struct{}, 1000)
	client.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if method == "notifications/subscriptions/acknowledged" {
				acknowledged <- struct{}{}
			}
			return next(ctx, method, request)
		}
	})
	bridge := h.command(h.cli, "connect")
	bridge.Stderr = os.Stderr
	s, err := client.Connect(h.ctx, &mcp.CommandTransport{Command: bridge}, &mcp.ClientSessionOptions{ProtocolVersion: era})
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	check(t, s.Subscribe(h.ctx, &mcp.SubscribeParams{URI: counterURI}))
	h.eventually(t, func() error {
		if era == modern && len(acknowledged) == 0 {
			return errors.New("the listen was not acknowledged")
		}
		return nil
	})
	var last string
	return func() string {
		for len(updated) > 0 {
			<-updated
			last, err = read(h.ctx, s, counterURI)
			check(t, err)
		}
		return last
	}
}
