package faults_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/mcpres/mcpres/internal/notify/peer"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/test/internal/harness"
)

// podAddress stands for loopback in EndpointSlices, where the API server refuses that. No replica ever
// sees it: see withLoopback.
const podAddress = "192.0.2.1"

// fleet is a release of the chart, named like its namespace, and its replicas.
type fleet struct {
	harness.Namespace

	t         *testing.T
	config    *rest.Config
	token     string
	peerToken string // a path
	transport *http.Transport
	// alsoServed are the namespaces that it serves besides its own.
	alsoServed []string
	started    int
}

// replica is an operator, and all the ways to it and from it.
type replica struct {
	*harness.Operator

	fleet *fleet
	name  string
	api   *localcluster.Proxy
	// front carries what clients send, and side what other replicas do.
	front, side *relay
	// intercept is called with each request to the API server, on the goroutine that makes it.
	intercept atomic.Pointer[func(*http.Request)]
}

func newFleet(t *testing.T, alsoServed ...string) *fleet {
	t.Helper()
	f := &fleet{
		Namespace: harness.NewNamespace(t), t: t, alsoServed: alsoServed,
		peerToken: filepath.Join(t.TempDir(), "token"), transport: &http.Transport{},
	}
	var err error
	f.config, err = harness.Cluster.InstallChart(t.Context(), localcluster.Release{
		Name: f.Name, Namespace: f.Name, Served: append(alsoServed, f.Name), Values: "admissionPolicy: {enabled: false}",
	})
	harness.Check(t, err)
	f.token, err = harness.Cluster.Token(t.Context(), f.Name, f.Name+"-client", "mcpres")
	harness.Check(t, err)
	token, err := harness.Cluster.Token(t.Context(), f.Name, f.Name, peer.Audience)
	harness.Check(t, err)
	harness.Check(t, os.WriteFile(f.peerToken, []byte(token), 0o600))
	return f
}

// start runs a replica, and returns once it is ready and among the Service's endpoints.
func (f *fleet) start(flags ...string) *replica {
	f.t.Helper()
	r := f.launch(flags...)
	harness.Eventually(f.t, r.Ready)
	r.join()
	return r
}

// pair starts two replicas that know of each other. The first one leads.
func (f *fleet) pair(flags ...string) (a, b *replica) {
	f.t.Helper()
	a = f.start(flags...)
	f.awaitLeader(a)
	b = f.start(flags...)
	a.awaitPeer(b)
	b.awaitPeer(a)
	return a, b
}

func (f *fleet) launch(flags ...string) *replica {
	f.t.Helper()
	return f.launchWith(func(*replica) {}, flags...)
}

// launchWith lets prepare break the replica's way to the API server before it starts.
func (f *fleet) launchWith(prepare func(*replica), flags ...string) *replica {
	f.t.Helper()
	f.started++
	r := &replica{fleet: f, name: fmt.Sprint("replica-", f.started)}
	var err error
	r.api, err = harness.Cluster.NewProxy(f.t.Context(), f.config)
	harness.Check(f.t, err)
	f.t.Cleanup(r.api.Close)
	prepare(r)
	config := rest.CopyConfig(r.api.Config)
	config.Wrap(r.wrap)
	r.Operator = harness.Launch(f.t, config, append([]string{
		"--leader-elect", "--leader-election-namespace=" + f.Name, "--leader-election-id=" + f.Name, "--rate-limit=0",
		"--peer-service=" + f.Name + "/" + f.Name, "--peer-token-file=" + f.peerToken, "--replica-name=" + r.name,
	}, flags...)...)
	r.front, r.side = newRelay(f.t, r.Address, 0), newRelay(f.t, r.Address, 0)
	return r
}

func (r *replica) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		if intercept := r.intercept.Load(); intercept != nil {
			(*intercept)(request)
		}
		request = request.Clone(request.Context())
		switch path := request.URL.Path; {
		case strings.HasSuffix(path, "/endpointslices"):
			return withLoopback(next, request)
		case !strings.HasSuffix(path, "/v1alpha1/mcpresources"):
		// It must not see other tests' McpResources, or it would write their status.
		case len(r.fleet.alsoServed) > 0:
			query := request.URL.Query()
			query.Set("labelSelector", fmt.Sprintf("%s in (%s,%s)", harness.NamespaceLabel, r.fleet.Name, strings.Join(r.fleet.alsoServed, ",")))
			request.URL.RawQuery = query.Encode()
		default:
			request.URL.Path = strings.Replace(path, "/mcpresources", "/namespaces/"+r.fleet.Name+"/mcpresources", 1)
		}
		return next.RoundTrip(request)
	})
}

// withLoopback puts loopback in place of podAddress, in a list or in each event of a watch.
func withLoopback(next http.RoundTripper, request *http.Request) (*http.Response, error) {
	request.Header.Set("Accept", "application/json")
	reply, err := next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	body := reply.Body
	out, in := io.Pipe()
	go func() {
		defer body.Close()
		var err error
		for values := json.NewDecoder(body); err == nil; {
			var value json.RawMessage
			if err = values.Decode(&value); err == nil {
				_, err = in.Write(bytes.ReplaceAll(value, []byte(podAddress), []byte("127.0.0.1")))
			}
		}
		in.CloseWithError(err)
	}()
	reply.Body, reply.ContentLength = struct {
		io.Reader
		io.Closer
	}{out, closers{out, body}}, -1
	return reply, nil
}

type closers []io.Closer

func (all closers) Close() error {
	for _, each := range all {
		each.Close()
	}
	return nil
}

// join does the EndpointSlice controller's work. Ports differ, so each replica has a slice of its own.
func (r *replica) join() {
	r.fleet.Put(&discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Name: r.name, Labels: map[string]string{discoveryv1.LabelServiceName: r.fleet.Name}},
		AddressType: discoveryv1.AddressTypeIPv4,
		Ports:       []discoveryv1.EndpointPort{{Name: new("mcp"), Port: new(int32(r.side.address.Port))}},
		Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{podAddress}, TargetRef: &corev1.ObjectReference{Kind: "Pod", Name: r.name}}},
	})
}

func (r *replica) leave() { r.fleet.Delete(&discoveryv1.EndpointSlice{}, r.name) }

// crash ends the replica with no word to anyone. It stays among the endpoints until it leaves.
func (r *replica) crash() {
	r.api.Refuse()
	for _, way := range []*relay{r.front, r.side} {
		way.down.Store(true)
		way.cut()
	}
	r.Stop()
}

// awaitPeer returns once the replica forwards to another.
func (r *replica) awaitPeer(other *replica) {
	t := r.fleet.t
	t.Helper()
	session := other.wire(harness.Legacy)
	harness.Eventually(t, func() error {
		if reply := r.carry(session).Do(t, http.MethodDelete, nil, nil); reply.Status != http.StatusOK {
			return fmt.Errorf("%s does not reach %s: %d %s", r.name, other.name, reply.Status, reply.Body)
		}
		return nil
	})
}

// wire returns a client of the replica, with a session if the era has them.
func (r *replica) wire(era string) *harness.Wire {
	t := r.fleet.t
	t.Helper()
	w := r.carry(&harness.Wire{Era: era, Token: r.fleet.token, Client: gateway(r.fleet.transport)})
	harness.Eventually(t, func() error {
		if reply := w.Initialize(t); reply.Result == nil {
			return fmt.Errorf("initializing: %d %s", reply.Status, reply.Body)
		}
		return nil
	})
	return w
}

// carry returns the same client, session included, with its requests going to this replica.
func (r *replica) carry(w *harness.Wire) *harness.Wire {
	moved := *w
	moved.URL = strings.Replace(r.URL, r.Address, r.front.address.String(), 1)
	return &moved
}

// leader returns the name of the replica that the Lease names, or "".
func (f *fleet) leader() string {
	lease, err := harness.Cluster.Clientset.CoordinationV1().Leases(f.Name).Get(context.Background(), f.Name, metav1.GetOptions{})
	if err != nil || lease.Spec.HolderIdentity == nil {
		return ""
	}
	name, _, _ := strings.Cut(*lease.Spec.HolderIdentity, "_")
	return name
}

// shortenLease spares a test the wait for the lease of a leader that can no longer renew it.
func (f *fleet) shortenLease() {
	_, err := harness.Cluster.Clientset.CoordinationV1().Leases(f.Name).Patch(f.t.Context(), f.Name, types.MergePatchType,
		[]byte(`{"spec": {"leaseDurationSeconds": 1}}`), metav1.PatchOptions{})
	harness.Check(f.t, err)
}

func (f *fleet) awaitLeader(r *replica) {
	f.t.Helper()
	harness.Eventually(f.t, func() error {
		if got := f.leader(); got != r.name {
			return fmt.Errorf("%q leads, want %s", got, r.name)
		}
		return nil
	})
}

// setting serves the key of a new ConfigMap, which holds "first", and waits until the replicas have it.
func (f *fleet) setting(name string, replicas ...*replica) (uri string) {
	f.t.Helper()
	f.set(name, "first")
	uri = f.Serve(name, "source: {configMap: {name: "+name+", key: value}}")
	for _, r := range replicas {
		awaitText(f.t, r.wire(harness.Modern), uri, "first")
	}
	return uri
}

func (f *fleet) set(name, value string) {
	f.t.Helper()
	f.ConfigMap(name, "value", value)
}
