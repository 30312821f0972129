package snapshots

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/async"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/diagnose"
	"github.com/mcpres/mcpres/internal/redact/secrets"
	"github.com/mcpres/mcpres/internal/source"
)

// Options are the fields of a source that say what it reads.
type Options struct {
	// Path is the source's own field, such as "problems".
	Path     string
	Selector *metav1.LabelSelector
	Omit     []v1alpha1.Part
	Include  []v1alpha1.Extra
	Kinds    []v1alpha1.CustomKind
	// Workloads are the kind and the name of those that the source shows. "" stands for any.
	Workloads diagnose.Key
}

// Source is one McpResource's share of a Snapshot.
type Source struct {
	Spec  source.Spec
	Scope diagnose.Scope

	shows     diagnose.Key // Options.Workloads
	objects   *objects
	listeners async.Set[func()]

	// These are guarded by objects.mu. workloads is valid while listed is set, which tracker clears.
	workloads []diagnose.Key
	listed    bool
	tracker   *diagnose.Tracker
}

// Open watches what the options allow until ctx ends. It does not block.
func (n *Namespaces) Open(ctx context.Context, spec source.Spec, options Options) (s *Source, err error) {
	s = &Source{Spec: spec, Scope: diagnose.Scope{Selector: labels.Everything(), Omit: options.Omit}, shows: options.Workloads}
	if options.Selector != nil {
		if s.Scope.Selector, err = metav1.LabelSelectorAsSelector(options.Selector); err != nil {
			return nil, failure.Errorf(v1alpha1.ReasonInvalidParameter, "spec.source.%s.selector: %v", options.Path, err)
		}
	}
	kinds, err := n.kinds(spec.Namespace, options)
	if err != nil {
		return nil, err
	}
	s.objects = n.share(ctx, spec.Namespace, kinds)
	s.tracker = diagnose.NewTracker(func() {
		s.listed = false
		s.queueChange()
	})
	async.OnDone(ctx, func() { s.Locked(func(snapshot *diagnose.Snapshot) { snapshot.Release(s.tracker) }) })
	return s, nil
}

// Problems returns those in the source's scope until ctx ends, and calls Changed when they may have.
// They are used under the lock of the Snapshot.
func (s *Source) Problems(ctx context.Context) *diagnose.Problems {
	o, id := s.objects, fmt.Sprint(s.Scope.Omit, s.Scope.Selector.String())
	o.mu.Lock()
	defer o.mu.Unlock()
	c := o.checks[id]
	if c == nil {
		c = &checks{}
		c.problems = diagnose.NewProblems(o.snapshot, s.Scope, func() {
			for _, user := range c.users {
				user.queueChange()
			}
		})
		o.checks[id] = c
	}
	c.users = append(c.users, s)
	async.OnDone(ctx, func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		if c.users = slices.DeleteFunc(c.users, func(user *Source) bool { return user == s }); len(c.users) == 0 {
			c.problems.Close()
			delete(o.checks, id)
		}
	})
	return c.problems
}

// OnChange calls changed, until ctx ends, after a change to the workloads that are listed, and for
// each call of Changed.
func (s *Source) OnChange(ctx context.Context, changed func()) { s.listeners.Add(ctx, changed) }

// Changed tells the listeners. It does not block.
func (s *Source) Changed() { async.Call(s.listeners.All()) }

// queueChange is for a callback of the Snapshot, which runs under its lock. Changed is called once that is free.
func (s *Source) queueChange() { s.objects.changed[s] = struct{}{} }

// Locked calls use, which must not block, with the Snapshot as it is now.
func (s *Source) Locked(use func(*diagnose.Snapshot)) {
	s.objects.mu.Lock()
	defer s.objects.mu.Unlock()
	use(s.objects.snapshot)
}

// Loaded is Locked once the first lists are in. It fails if none of the named kinds can be read.
func (s *Source) Loaded(ctx context.Context, anyOf []string, use func(*diagnose.Snapshot)) (err error) {
	select {
	case <-s.objects.loaded:
	case <-ctx.Done():
		return failure.Explain(ctx.Err())
	}
	s.Locked(func(snapshot *diagnose.Snapshot) {
		for _, kind := range anyOf {
			if err = s.objects.failures[kind]; err == nil {
				use(snapshot)
				return
			}
		}
	})
	return err
}

// Workloads returns those that the source lists. While they do not change it costs next to nothing.
func (s *Source) Workloads(ctx context.Context, anyOf []string) (keys []diagnose.Key, unreadable error) {
	err := s.Loaded(ctx, anyOf, func(snapshot *diagnose.Snapshot) {
		if !s.listed {
			s.workloads, s.listed = snapshot.Workloads(s.Scope, s.shows, s.tracker), true
		}
		keys = s.workloads
		// An author who names a kind wants to hear that it cannot be read. But `mcpres expose` names the well-known
		// ones unasked, so answers only list those as unreadable.
		for _, k := range s.objects.kinds {
			if k.custom && (k.needsGet || !k.IsWellKnown()) {
				unreadable = cmp.Or(unreadable, s.objects.failures[k.Name])
			}
		}
	})
	return keys, cmp.Or(err, unreadable)
}

// Redactors returns those for one read, which quotes these objects.
func (s *Source) Redactors(ctx context.Context, quoted []metav1.Object) (diagnose.Redactors, error) {
	base, known := s.Spec.Redactor, s.Spec.Secrets
	redaction, err := known.Redactor(ctx, base, quoted...)
	return diagnose.Redactors{Base: base, Namespace: redaction, Output: func(output secrets.Output) (secrets.Redaction, error) {
		return known.OutputRedactor(ctx, base, output)
	}}, err
}
