// Package kubewatch gives sources a live, shared view of Kubernetes objects. One watch for each kind
// serves all of them, in one namespace or in the whole cluster. What a view leaves out is fetched once
// per version.
//
// A group holds the subscribers of one kind, and decides which feeds serve them. A feed is the watch loop.
// A subscriber is a view, which keeps a part of each object, or a stream, which keeps nothing.
package kubewatch

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/mcpres/mcpres/internal/base/async"
)

// Cluster holds the clients, the open watches and the cached bodies.
type Cluster struct {
	// The clients are for what a watch does not give: bodies and logs.
	Clientset kubernetes.Interface
	Dynamic   dynamic.Interface
	Metadata  metadata.Interface

	// PollInterval is how often a resource that cannot be watched is listed. Set it before Open.
	PollInterval time.Duration
	// StaleAfter is how long a watch may be interrupted before it is stale. Set it before Open.
	StaleAfter time.Duration
	// HowToGrant is the advice for a missing permission in a namespace, or for "" in the cluster. Set it before Open.
	HowToGrant func(namespace string) string

	decoding *semaphore.Weighted // held by Decode for a large object
	bodies   *otter.Cache[bodyKey, body]
	labels   labelSets

	// Opening a watch, listing for views and listing for streams each have a throttle, so that none of
	// them waits behind thousands of requests of another.
	opening, listing, streaming async.Throttle
	progress                    progress
	// ownLists counts the streams that are listing for themselves.
	ownLists atomic.Int32
	// unanswered is when a watch that had worked last failed for want of an answer, in Unix nanoseconds.
	unanswered atomic.Int64
	// refusals paces the retries of watches that were refused, however many there are.
	refusals *rate.Limiter

	mu     sync.Mutex // guards the maps, and is taken before a group's own
	groups map[collection]*group
	views  map[string]map[viewID]*view // by namespace, then by Kind.id
}

// New returns a Cluster whose cached bodies take at most cacheBytes.
func New(config *rest.Config, cacheBytes int64) (*Cluster, error) {
	config = rest.CopyConfig(config)
	// The API server's priority and fairness paces us. client-go's own default is 5 requests a second.
	config.QPS = -1
	dialing := async.NewThrottle()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return dialLimit{next, dialing} })
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		PollInterval: 15 * time.Second, StaleAfter: defaultStaleAfter, HowToGrant: howToGrant,
		decoding: semaphore.NewWeighted(1), bodies: newBodyCache(cacheBytes),
		opening: async.NewThrottle(), listing: async.NewThrottle(), streaming: async.NewThrottle(), refusals: rate.NewLimiter(checksPerSecond, checksPerSecond),
		groups: map[collection]*group{}, views: map[string]map[viewID]*view{},
	}
	return c, c.connect(config, httpClient)
}

func (c *Cluster) connect(config *rest.Config, httpClient *http.Client) (err error) {
	if c.Dynamic, err = dynamic.NewForConfigAndClient(config, httpClient); err != nil {
		return err
	}
	if c.Metadata, err = metadata.NewForConfigAndClient(config, httpClient); err != nil {
		return err
	}
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	c.Clientset, err = kubernetes.NewForConfigAndClient(config, httpClient)
	return err
}

// Open returns the objects of a kind in a namespace, kept current until ctx ends. It does not block.
// The namespace "" is for cluster-scoped kinds.
func Open[T Object](ctx context.Context, c *Cluster, kind Kind[T], namespace string) Set[T] {
	id := kind.id()
	c.mu.Lock()
	defer c.mu.Unlock()
	v := c.views[namespace][id]
	if v == nil {
		v = kind.newView(ctx, c, namespace)
		if c.views[namespace] == nil {
			c.views[namespace] = map[viewID]*view{}
		}
		c.views[namespace][id] = v
		c.subscribe(v.collection, v.subscriber)
	}
	v.users++
	depend(ctx, &dependency{watch: &v.subscriber.Freshness, noun: kind.Noun}, &v.subscriber.users)
	async.OnDone(ctx, func() { c.release(v, id) })
	return Set[T]{v, kind.Noun}
}

func (c *Cluster) release(v *view, id viewID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if v.users--; v.users > 0 {
		return
	}
	c.unsubscribe(v.collection, v.subscriber)
	namespace := v.subscriber.namespace
	if delete(c.views[namespace], id); len(c.views[namespace]) == 0 {
		delete(c.views, namespace)
	}
}

// Marks say how far a namespace's watches have come: for each kind, the resource version of its
// last change. Replicas compare them to learn whether one of them lags.
type Marks map[string]uint64

// Marks returns the namespace's marks, with those of the cluster-scoped kinds that it may show.
func (c *Cluster) Marks(namespace string) Marks {
	c.mu.Lock()
	defer c.mu.Unlock()
	marks := Marks{}
	for _, scope := range []string{namespace, ""} {
		for id, v := range c.views[scope] {
			marks[id.Value()] = v.lastChange.Load()
		}
	}
	return marks
}

// Reached reports whether every change up to another replica's marks has been reported here.
func (c *Cluster) Reached(namespace string, marks Marks) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, scope := range []string{namespace, ""} {
		for id, v := range c.views[scope] {
			if v.position.Load() < marks[id.Value()] {
				return false
			}
		}
	}
	return true
}
