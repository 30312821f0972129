package history

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

// sweeper deletes the histories of namespaces that have had no changes McpResource for the gracePeriod.
type sweeper struct {
	manager *Manager
	// orphaned holds history.Orphaned by namespace, so that a history is not loaded for every sweep.
	orphaned map[string]time.Time
}

// sweep looks at the histories of all namespaces but those that are being recorded.
func (s *sweeper) sweep(ctx context.Context, recorded sets.Set[string], now time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	namespaces, err := s.manager.options.Store.namespaces(ctx)
	namespaces = slices.DeleteFunc(namespaces, recorded.Has)
	maps.DeleteFunc(s.orphaned, func(namespace string, _ time.Time) bool { return !slices.Contains(namespaces, namespace) })
	// Past the limit, the oldest orphans make room for the namespaces that are to be recorded.
	slices.SortFunc(namespaces, func(a, b string) int { return cmp.Or(s.orphaned[a], now).Compare(cmp.Or(s.orphaned[b], now)) })
	excess := len(namespaces) + len(recorded) - maxHistories
	for _, namespace := range namespaces {
		if since, known := s.orphaned[namespace]; known && excess <= 0 && now.Sub(since) < gracePeriod {
			continue
		}
		removed, failed := s.visit(ctx, namespace, excess > 0, now)
		if err = errors.Join(err, failed); removed {
			excess--
		}
	}
	return err
}

// visit begins or ends the grace period of one history.
func (s *sweeper) visit(ctx context.Context, namespace string, needsRoom bool, now time.Time) (removed bool, err error) {
	options := s.manager.options
	stored, err := options.Store.load(ctx, namespace)
	if err != nil || stored.version == "" {
		return false, err
	}
	h, _, err := stored.history()
	if err != nil {
		return false, nil //nolint:nilerr // What cannot be read is left alone.
	}
	// Asked after the load: whoever writes in between makes the write below fail.
	declared, err := options.Store.declared(ctx, namespace, s.manager.plan(namespace).owners)
	switch {
	// A namespace that is no longer served keeps its history until all of it has expired.
	case err != nil || len(declared) > 0 && (options.Served(namespace) || now.Sub(h.Through) < retention):
		return false, err
	case len(declared) > 0 || needsRoom || now.Sub(cmp.Or(h.Orphaned, now)) >= gracePeriod:
		err = options.Store.remove(ctx, namespace, stored)
		return err == nil, err
	case h.Orphaned.IsZero():
		h.Orphaned, h.Owners, h.PlatformOwners = now.UTC(), nil, nil
		stored.History = pack(h)
		if _, err := options.Store.save(ctx, namespace, stored); err != nil {
			return false, err
		}
	}
	s.orphaned[namespace] = h.Orphaned
	return false, nil
}
