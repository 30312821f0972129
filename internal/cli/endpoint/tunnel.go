package endpoint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"
)

// tunnels opens port-forwards to a ready pod of the install. No local port is involved, which other
// users of the machine could reach. Each HTTP connection has a port-forward of its own, so that one
// that stalls or fails takes no other with it.
type tunnels struct {
	cluster *cluster
	install *install

	mu sync.Mutex
	// pod is the last one chosen. It is kept while it is ready, since it holds the legacy session.
	pod string
}

func (t *tunnels) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	pod, port, err := t.choose(ctx)
	if err != nil {
		return nil, err
	}
	session, err := t.upgrade(pod)
	if apierrors.IsForbidden(err) {
		return nil, refusef("you may not forward a port to the pod %s/%s\n%s", t.install.Namespace, pod, askForAccess(t.install.Namespace, t.install.Name))
	}
	if err == nil {
		var conn net.Conn
		if conn, err = forward(session, port); err == nil {
			return conn, nil
		}
		session.Close()
	}
	return nil, fmt.Errorf("forwarding a port to the pod %s/%s: %w", t.install.Namespace, pod, err)
}

func (t *tunnels) choose(ctx context.Context) (pod string, port int32, err error) {
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	namespace, selector := t.install.Namespace, labels.FormatLabels(t.install.Spec.Selector)
	pods, err := t.cluster.client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if apierrors.IsForbidden(err) {
		return "", 0, refusef("you may not list the pods of %s\n%s", t.install, askForAccess(namespace, t.install.Name))
	}
	if err != nil {
		return "", 0, err
	}
	ready := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return !isReady(&pod) || t.port(&pod) == 0 })
	if len(ready) == 0 {
		return "", 0, fmt.Errorf("no pod of %s is ready\nSee why: kubectl describe pods -n %s -l %s", t.install, namespace, selector)
	}

	t.mu.Lock()
	defer t.mu.Unlock()
	chosen := &ready[max(0, slices.IndexFunc(ready, func(pod corev1.Pod) bool { return pod.Name == t.pod }))]
	t.pod = chosen.Name
	return chosen.Name, t.port(chosen), nil
}

func isReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// port returns the pod's port behind the Service's, or 0.
func (t *tunnels) port(pod *corev1.Pod) int32 {
	target := t.install.port.TargetPort
	if target.Type == intstr.Int {
		return target.IntVal
	}
	for _, container := range pod.Spec.Containers {
		for _, port := range container.Ports {
			if port.Name == target.StrVal {
				return port.ContainerPort
			}
		}
	}
	return 0
}

// upgrade negotiates as kubectl does: WebSockets, which proxies pass, and else SPDY.
func (t *tunnels) upgrade(pod string) (httpstream.Connection, error) {
	url := t.cluster.client.CoreV1().RESTClient().Post().
		Namespace(t.install.Namespace).Resource("pods").Name(pod).SubResource("portforward").URL()
	websocket, err := portforward.NewSPDYOverWebsocketDialerForStreaming(url, t.cluster.config)
	if err != nil {
		return nil, err
	}
	transport, upgrader, err := spdy.RoundTripperFor(t.cluster.config)
	if err != nil {
		return nil, err
	}
	plain := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, url)
	// SPDY's errors are bare text, so only the first attempt can tell that a permission is missing.
	var forbidden error
	session, _, err := portforward.NewFallbackDialerForStreaming(websocket, plain, func(err error) bool {
		if failure, ok := errors.AsType[*httpstream.UpgradeFailureError](err); ok && apierrors.IsForbidden(failure.Cause) {
			forbidden = failure.Cause
		}
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	}).Dial(portforward.PortForwardProtocolV1Name)
	if err != nil && forbidden != nil {
		return nil, forbidden
	}
	return session, err
}

// forward returns a connection to the port. Closing it closes the session.
func forward(session httpstream.Connection, port int32) (net.Conn, error) {
	open := func(kind string) (httpstream.Stream, error) {
		header := http.Header{}
		header.Set(corev1.StreamType, kind)
		header.Set(corev1.PortHeader, strconv.Itoa(int(port)))
		header.Set(corev1.PortForwardRequestIDHeader, "0")
		return session.CreateStream(header)
	}
	failures, err := open(corev1.StreamTypeError)
	if err != nil {
		return nil, err
	}
	// Only our direction, in which nothing is sent.
	failures.Close()
	data, err := open(corev1.StreamTypeData)
	if err != nil {
		return nil, err
	}

	near, far := net.Pipe()
	conn := &tunnel{Conn: near}
	go func() {
		if message, _ := io.ReadAll(failures); len(message) > 0 {
			conn.failure.Store(new(string(message)))
		}
	}()
	go func() {
		_, _ = io.Copy(far, data)
		far.Close()
	}()
	go func() {
		_, _ = io.Copy(data, far)
		session.Close()
	}()
	return conn, nil
}

// tunnel is a connection that ends with the kubelet's reason, if it gave one.
type tunnel struct {
	net.Conn
	failure atomic.Pointer[string]
}

func (t *tunnel) Read(p []byte) (int, error) {
	n, err := t.Conn.Read(p)
	if failure := t.failure.Load(); err != nil && failure != nil {
		err = errors.New(*failure)
	}
	return n, err
}
