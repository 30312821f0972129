package secrets

import (
	"context"
	"maps"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/internal/base/failure"
)

const (
	// checkTimeout bounds one check, and is also the pause after one that got no answer.
	checkTimeout = 5 * time.Second
	// watchPatience is how long a check waits for a lagging watch before it fetches the Secrets itself.
	watchPatience = time.Second
)

// checks is what the API server has been asked. The watch of Secrets may lag behind the text that is
// to be redacted, so a check compares it with the API server's list.
type checks struct {
	// begun counts the checks, and ended is the number of the last that has ended, with err.
	begun, ended int
	err          error
	// retryAt is the end of the pause after a check that got no answer.
	retryAt time.Time
	// covered are the newest objects that existed when a check began.
	covered revisions
	// fetched holds the result for each Secret that has been fetched by name since the last check.
	fetched map[string]error
}

// revisions are resource versions, which can be compared only within one type of object.
type revisions map[reflect.Type]uint64

func (r revisions) include(objects []metav1.Object) bool {
	for _, object := range objects {
		if revisionOf(object) > r[reflect.TypeOf(object)] {
			return false
		}
	}
	return true
}

// catchUp returns once every Secret is known that is older than the quoted objects, or with fresh, than
// the call. Concurrent callers share a check.
func (n *Namespace) catchUp(ctx context.Context, quoted []metav1.Object, fresh bool) error {
	n.mu.Lock()
	before, covered := n.checks, n.checks.covered.include(quoted)
	n.mu.Unlock()
	if covered && !fresh {
		return nil
	}
	if err := n.checking.Acquire(ctx, 1); err != nil {
		return failure.Explain(err)
	}
	defer n.checking.Release(1)
	n.mu.Lock()
	due := n.checks.ended <= before.begun && time.Now().After(n.checks.retryAt)
	if due {
		n.checks.begun++
	}
	n.mu.Unlock()
	var err error
	if due {
		err = n.check(ctx)
	}

	n.mu.Lock()
	defer n.mu.Unlock()
	c := &n.checks
	if due {
		c.ended, c.err, c.fetched = c.begun, err, nil
		if err != nil && !isForbidden(err) {
			// What is redacted meanwhile is strict, and must not stay cached.
			c.retryAt = time.Now().Add(checkTimeout)
			time.AfterFunc(checkTimeout, func() { n.update(func(l *ledger) { l.changed = true }) })
		}
	}
	if c.err == nil {
		if c.covered == nil {
			c.covered = revisions{}
		}
		for _, object := range quoted {
			kind := reflect.TypeOf(object)
			c.covered[kind] = max(c.covered[kind], revisionOf(object))
		}
	}
	return c.err
}

func (n *Namespace) check(ctx context.Context) error {
	// Others may be waiting for this check, so it outlives the caller who began it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), checkTimeout)
	defer cancel()
	list, err := n.store.cluster.Metadata.Resource(watched.Resource).Namespace(n.name).List(ctx, metav1.ListOptions{FieldSelector: notHelm})
	if err != nil {
		return n.explain(err)
	}
	// A watch that catches up has missed no version, which is better than to fetch only the last.
	patience := time.After(watchPatience)
	for {
		behind, updated := n.behind(list)
		if len(behind) == 0 {
			return nil
		}
		select {
		case <-updated:
		case <-patience:
			for name := range behind {
				if err := n.fetch(ctx, name, revisionOf(list)); err != nil {
					return err
				}
			}
			return nil
		}
	}
}

// behind returns the Secrets whose state in the list is not yet known.
func (n *Namespace) behind(list *metav1.PartialObjectMetadataList) (names map[string]bool, updated <-chan struct{}) {
	n.mu.Lock()
	defer n.mu.Unlock()
	names = map[string]bool{}
	for name, r := range n.ledger.records {
		if r.current != nil && r.ahead == nil && revisionOf(r.current) <= revisionOf(list) {
			names[name] = true // Deleted, unless it is listed.
		}
	}
	for i := range list.Items {
		names[list.Items[i].Name] = !n.ledger.has(list.Items[i].Name, revisionOf(&list.Items[i]))
	}
	maps.DeleteFunc(names, func(_ string, behind bool) bool { return !behind })
	return names, n.updated
}

// fetch learns a Secret from the API server. listed is the revision of the list that showed the watch to
// be behind, or 0.
func (n *Namespace) fetch(ctx context.Context, name string, listed uint64) error {
	secret, err := n.store.cluster.Clientset.CoreV1().Secrets(n.name).Get(ctx, name, metav1.GetOptions{})
	switch {
	case err == nil:
		v := versionOf(secret)
		n.update(func(l *ledger) { l.putAhead(v, time.Now()) })
	case apierrors.IsNotFound(err):
		n.update(func(l *ledger) { l.deleteAhead(name, listed, time.Now()) })
	default:
		return n.explain(err)
	}
	return nil
}

// fetchUnwatched learns a Secret that a pod uses and the watch lacks: it may be of Helm's type, or be
// readable only by name. It asks the API server once after each check.
func (n *Namespace) fetchUnwatched(ctx context.Context, name string, watching bool) error {
	n.mu.Lock()
	r, begun := n.ledger.records[name], n.checks.begun
	err, asked := n.checks.fetched[name]
	known := asked || watching && r != nil && r.current != nil
	n.mu.Unlock()
	if known {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	err = n.fetch(ctx, name, 0)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.checks.begun == begun && (err == nil || isForbidden(err)) {
		if n.checks.fetched == nil {
			n.checks.fetched = map[string]error{}
		}
		n.checks.fetched[name] = err
	}
	return err
}

func (n *Namespace) explain(err error) error {
	return n.store.cluster.Explain(err, watched.Resource.GroupResource(), n.name)
}
