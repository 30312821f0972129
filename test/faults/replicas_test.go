package faults_test

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/internal/notify/peer"
	"github.com/mcpres/mcpres/test/internal/harness"
)

func expectStatus(t *testing.T, what string, reply *harness.Reply, want int) {
	t.Helper()
	if reply.Status != want {
		t.Errorf("%s gave %d %s, want %d", what, reply.Status, reply.Body, want)
	}
}

func TestAnyReplicaServesAnyRequest(t *testing.T) {
	eachEra(t, func(t *testing.T, era string) {
		f := newFleet(t)
		a, b := f.pair()
		uri := f.setting("app", a, b)
		atA := a.wire(era)
		atB := b.carry(atA)

		for _, w := range []*harness.Wire{atA, atB} {
			expect(t, w, uri, "first")
			if reply := w.Call(t, "resources/list", nil); !strings.Contains(reply.Body, uri) {
				t.Errorf("the list is %s", reply.Body)
			}
		}
		stream := atB.Listen(t, uri)
		holder := map[string]*replica{harness.Modern: b, harness.Legacy: a}[era]
		holder.AwaitMetric(t, "mcpres_subscriptions 1")
		holder.AwaitMetric(t, "mcpres_subscribers 1")
		f.set("app", "second")
		hearUntil(t, stream, atA, uri, "second")
		f.setting("other")
		stream.Until(t, harness.ListChanged)

		if era == harness.Legacy {
			expectStatus(t, "unsubscribing", atB.Call(t, "resources/unsubscribe", map[string]any{"uri": uri}), http.StatusOK)
			a.AwaitMetric(t, "mcpres_subscriptions 0")
			expectStatus(t, "ending the session", atB.Do(t, http.MethodDelete, nil, nil), http.StatusOK)
			stream.UntilEnd(t)
			expectStatus(t, "a stream of the ended session", atB.Listen(t), http.StatusNotFound)
		}
	})
}

func TestASessionWhoseReplicaIsGoneGets404(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	a, b := f.pair()
	uri := f.setting("app", a, b)
	w := b.carry(a.wire(harness.Legacy))
	stream := w.Listen(t, uri)

	a.crash()
	stream.UntilEnd(t)
	for _, then := range []func(){a.leave, func() {}} {
		expectStatus(t, "the stream", w.Listen(t), http.StatusNotFound)
		expectStatus(t, "subscribing", w.Listen(t, uri), http.StatusNotFound)
		expect(t, w, uri, "first")
		then()
	}

	w = b.wire(harness.Legacy)
	stream = w.Listen(t, uri)
	f.set("app", "second")
	hearUntil(t, stream, w, uri, "second")
}

func TestASessionIDChoosesOnlyAmongTheServicesEndpoints(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	a, b := f.pair()
	// The bystander leads to a real replica, but is an endpoint of another Service.
	bystander := newRelay(t, a.Address, 0)
	f.Put(&discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Name: "bystander", Labels: map[string]string{discoveryv1.LabelServiceName: "another"}},
		AddressType: discoveryv1.AddressTypeIPv4,
		Ports:       []discoveryv1.EndpointPort{{Name: new("mcp"), Port: new(int32(bystander.address.Port))}},
		Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{podAddress}, TargetRef: &corev1.ObjectReference{Name: "bystander"}}},
	})
	var account corev1.ServiceAccount
	harness.Check(t, harness.Cluster.Client.Get(t.Context(), client.ObjectKey{Namespace: f.Name, Name: f.Name + "-client"}, &account))
	digest := func(text string, bytes int) string {
		sum := sha256.Sum256([]byte(text))
		return hex.EncodeToString(sum[:bytes])
	}
	// A caller can seal any id as their own, so the seal must not be what stops these.
	sealed := func(id string) string {
		return id + "." + digest(fmt.Sprintf("%s\n%s\nsystem:serviceaccount:%s:%s", id, account.UID, f.Name, account.Name), 16)
	}
	w := b.carry(a.wire(harness.Legacy))
	if genuine := w.Session; sealed(genuine[:strings.LastIndexByte(genuine, '.')]) != genuine || !strings.HasPrefix(genuine, digest(a.name, 8)) {
		t.Fatalf("this test no longer makes ids like %s", genuine)
	}

	local := fmt.Sprint("localhost:", bystander.address.Port)
	for _, tag := range []string{digest("bystander", 8), "bystander", local, "http://" + local, bystander.address.String(), ""} {
		w.Session = sealed(tag + ".x")
		expectStatus(t, "a stream at "+tag, w.Listen(t), http.StatusNotFound)
		expectStatus(t, "a subscription at "+tag, w.Listen(t, "any://thing"), http.StatusNotFound)
		expectStatus(t, "a DELETE at "+tag, w.Do(t, http.MethodDelete, nil, nil), http.StatusNotFound)
	}
	if n := bystander.accepted.Load(); n > 0 {
		t.Errorf("the bystander got %d connections", n)
	}
}

func TestOnlyReplicasMayAskReplicas(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	w := f.start().wire(harness.Modern)
	w.URL = strings.TrimSuffix(w.URL, "/mcp") + peer.SyncPath
	for _, c := range []struct {
		account, audience string
		want              int
	}{
		{f.Name, peer.Audience, http.StatusOK},
		{f.Name, "mcpres", http.StatusUnauthorized},
		{f.Name + "-client", peer.Audience, http.StatusUnauthorized},
	} {
		var err error
		w.Token, err = harness.Cluster.Token(t.Context(), f.Name, c.account, c.audience)
		harness.Check(t, err)
		expectStatus(t, c.account+" for "+c.audience, w.Do(t, http.MethodPost, nil, []byte("[]")), c.want)
	}
}

func TestAReconnectingLegacyStreamIsToldWhatItMissed(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	a, b := f.pair()
	uri := f.setting("app", a, b)
	w := a.wire(harness.Legacy)

	// With no stream.
	w.Listen(t, uri).Close()
	a.AwaitMetric(t, "mcpres_subscribers 0")
	f.set("app", "second")
	f.setting("other", a, b)
	awaitText(t, w, uri, "second")
	stream := b.carry(w).Listen(t)
	hearBoth := func() {
		t.Helper()
		if before := stream.Until(t, uri); !slices.Contains(before, harness.ListChanged) {
			stream.Until(t, harness.ListChanged)
		}
	}
	hearBoth()

	// With a stream that has died on the way, which its replica does not know.
	b.front.deaf.Store(true)
	witness := a.wire(harness.Modern)
	witnessed := witness.Listen(t, uri)
	f.setting("third", a)
	witnessed.Until(t, harness.ListChanged)
	f.set("app", "third")
	hearUntil(t, witnessed, witness, uri, "third")
	stream = w.Listen(t)
	hearBoth()
}
