// Package history records what changes in a namespace, and shows it. The leader's recorders watch the
// objects, and store a redacted history for each namespace that has a changes McpResource. Readers on
// every replica show what is stored, so all of them tell the same story.
package history

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/async"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/redact/secrets"
)

// Options are what a Manager is made from.
type Options struct {
	Cluster *kubewatch.Cluster
	Store   Store
	Secrets *secrets.Store
	// Served reports whether a namespace may be recorded.
	Served func(namespace string) bool
	// Batch is how long a change waits for others to be stored with it. The default is a second.
	Batch time.Duration
}

// Manager is one replica's way to the histories.
type Manager struct {
	ctx     context.Context //nolint:containedctx // The lifetime of its watches, not a call's.
	options Options
	// listeners hear when a namespace's McpResources, its history or its outcome change.
	listeners async.Sets[func()]
	// replanned receives after a namespace has got its first changes McpResource, or lost its last.
	replanned async.Signal
	// recording says that this replica is in Record, and leaderless that the Lease had no holder when last asked.
	recording, leaderless atomic.Bool
	// openSecrets is the Open of Options.Secrets.
	openSecrets func(ctx context.Context, namespace string) secretValues

	connected atomic.Pointer[Connections]
	// These are shared by the recorders.
	limits                    sharedLimits
	loading, saving, fetching async.Throttle
	writeBytes                *rate.Limiter

	mu       sync.Mutex // guards declared and all that it holds
	declared map[string]*declaration
}

// declaration is a namespace that has changes McpResources.
type declaration struct {
	resources map[string]*v1alpha1.McpResource
	record    followed
	watches   *kubewatch.Dependencies
	secrets   secretValues
	stop      context.CancelFunc
	// stored are the owners in the last write of this replica's recorder, and failed is why it cannot write.
	stored []types.UID
	failed *failure.Error
}

// New returns a Manager that can be read until ctx ends. It records nothing until Record is called.
func New(ctx context.Context, options Options) *Manager {
	options.Batch = cmp.Or(options.Batch, time.Second)
	m := &Manager{
		ctx: ctx, options: options, replanned: async.NewSignal(), declared: map[string]*declaration{},
		loading: async.NewThrottle(), saving: async.NewThrottle(), fetching: async.NewThrottle(),
		writeBytes: rate.NewLimiter(writeRate, writeBytesBurst),
	}
	m.openSecrets = func(ctx context.Context, namespace string) secretValues { return options.Secrets.Open(ctx, namespace) }
	go m.followLease()
	return m
}

// Connections are what the history needs of the sources, which are built after it.
type Connections struct {
	Grants Grants
	// Problems follows the problems of a namespace until ctx ends. It does not block.
	Problems func(ctx context.Context, request ProblemRequest) (FindProblems, error)
}

// Connect must be called before the first Reader is made, and before Record.
func (m *Manager) Connect(c Connections) { m.connected.Store(&c) }

func (m *Manager) connections() Connections {
	return *cmp.Or(m.connected.Load(), &Connections{Problems: func(context.Context, ProblemRequest) (FindProblems, error) {
		return nil, errors.ErrUnsupported
	}})
}

// Apply takes in a version of any McpResource, which must not be changed afterwards. It does not block.
func (m *Manager) Apply(resource *v1alpha1.McpResource) {
	namespace := resource.Namespace
	if resource.Spec.Source.Changes == nil || !m.options.Served(namespace) {
		m.Remove(types.NamespacedName{Namespace: namespace, Name: resource.Name})
		return
	}
	defer m.notify(namespace)
	m.mu.Lock()
	defer m.mu.Unlock()
	d := m.declared[namespace]
	if d == nil {
		ctx, stop := context.WithCancel(m.ctx)
		notify := func() { m.notify(namespace) }
		tracked, watches := kubewatch.Track(ctx)
		watches.OnChange(ctx, notify)
		d = &declaration{
			resources: map[string]*v1alpha1.McpResource{}, stop: stop,
			record: m.options.Store.follow(tracked, namespace, notify), watches: watches, secrets: m.openSecrets(ctx, namespace),
		}
		m.declared[namespace] = d
		m.replanned.Send()
	}
	d.resources[resource.Name] = resource
}

// Remove forgets an McpResource. It does not block.
func (m *Manager) Remove(key types.NamespacedName) {
	m.mu.Lock()
	d := m.declared[key.Namespace]
	if d == nil || d.resources[key.Name] == nil {
		m.mu.Unlock()
		return
	}
	if delete(d.resources, key.Name); len(d.resources) == 0 {
		d.stop()
		delete(m.declared, key.Namespace)
		m.replanned.Send()
	}
	m.mu.Unlock()
	m.notify(key.Namespace)
}

func (m *Manager) notify(namespace string) { async.Call(m.listeners.Of(namespace)) }

// state is a copy of a declaration. Its record is nil if the namespace has none.
type state struct {
	resources []*v1alpha1.McpResource // by name
	record    followed
	secrets   secretValues
	// stale says that the watch of the record is failing.
	stale, leaderless bool
	stored            []types.UID
	failed            *failure.Error
}

func (m *Manager) state(namespace string) state {
	m.mu.Lock()
	defer m.mu.Unlock()
	d := m.declared[namespace]
	if d == nil {
		return state{}
	}
	s := state{
		record: d.record, secrets: d.secrets, stored: d.stored, failed: d.failed,
		stale: d.watches.IsStale(), leaderless: m.leaderless.Load() && !m.recording.Load(),
	}
	for _, name := range slices.Sorted(maps.Keys(d.resources)) {
		s.resources = append(s.resources, d.resources[name])
	}
	return s
}

// namespaces returns those that have a changes McpResource.
func (m *Manager) namespaces() sets.Set[string] {
	m.mu.Lock()
	defer m.mu.Unlock()
	return sets.KeySet(m.declared)
}

func (m *Manager) plan(namespace string) plan {
	return planOf(m.state(namespace).resources, m.connections().Grants)
}

// count returns how many namespaces have a changes McpResource.
func (m *Manager) count() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.declared)
}

// setOutcome records the outcome of a recorder's last attempt to store a history for these owners.
func (m *Manager) setOutcome(namespace string, owners []types.UID, err error) {
	failed := failure.Explain(err)
	m.mu.Lock()
	d := m.declared[namespace]
	if d == nil || slices.Equal(d.stored, owners) && reflect.DeepEqual(d.failed, failed) {
		m.mu.Unlock()
		return
	}
	d.stored, d.failed = owners, failed
	m.mu.Unlock()
	m.notify(namespace)
}

// Condition returns Recording for a changes McpResource. Only the leader knows it at first hand.
// Until a replica does, it repeats the status, which therefore stays as it is when the leader changes.
func (m *Manager) Condition(namespace string, owner types.UID) metav1.Condition {
	s := m.state(namespace)
	condition := metav1.Condition{Type: v1alpha1.ConditionRecording}
	switch published := s.published(owner); {
	case s.failed != nil:
		condition.Status, condition.Reason, condition.Message = metav1.ConditionFalse, s.failed.Reason, s.failed.Message
		if s.failed.Reason != v1alpha1.ReasonStorageUnreadable && s.failed.Reason != v1alpha1.ReasonInvalidPattern {
			condition.Reason = v1alpha1.ReasonStorageFailed
		}
	case slices.Contains(s.stored, owner):
		condition.Status, condition.Reason, condition.Message = metav1.ConditionTrue, v1alpha1.ReasonRecording, "changes are being recorded and stored"
	case published != nil:
		condition = *published
	default:
		condition.Status, condition.Reason, condition.Message = metav1.ConditionUnknown, v1alpha1.ReasonSourceUnavailable, "recording is about to begin"
	}
	return condition
}

// published returns the condition Recording in an McpResource's status, or nil.
func (s state) published(owner types.UID) *metav1.Condition {
	for _, resource := range s.resources {
		if resource.UID == owner {
			return meta.FindStatusCondition(resource.Status.Conditions, v1alpha1.ConditionRecording)
		}
	}
	return nil
}

// whyStopped says why new changes are not being recorded for these McpResources, or returns "".
func (s state) whyStopped(owners []types.UID) string {
	const stopped = "new changes are not being recorded: "
	switch {
	case s.failed != nil:
		return stopped + s.failed.Message
	case s.stale:
		return "the API server is not answering mcpres's watch, so later changes are missing"
	case s.leaderless:
		return stopped + "mcpres has no leader"
	}
	// Only the leader knows of a failure itself, but every replica has the status.
	for _, owner := range owners {
		if condition := s.published(owner); condition != nil && condition.Status == metav1.ConditionFalse {
			return stopped + condition.Message
		}
	}
	return ""
}
