package mcpserver

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/mcpserver/internal/subscribe"
)

const (
	// sessionIdle is how long a session lives with no request and no stream. Most clients never end theirs.
	sessionIdle = 30 * time.Minute
	// sessionSpare is how long it must have been idle to make way for a new one of the same caller.
	sessionSpare = time.Minute
)

// sessions are the legacy sessions that began on this replica.
type sessions struct {
	gate *access.Gate
	hub  *subscribe.Hub
	tag  string // this replica's

	// mu guards byCaller and the sessions' use. Nothing else is called while it is held.
	mu       sync.Mutex
	byCaller map[string]map[string]*session
}

type session struct {
	id, caller string
	subscriber *subscribe.Subscriber
	release    func()

	// Guarded by sessions.mu.
	users     int // requests and streams under way
	idleSince time.Time
}

// newSessions starts the goroutine that ends idle sessions, which runs until ctx ends.
func newSessions(ctx context.Context, gate *access.Gate, hub *subscribe.Hub, tag string) *sessions {
	s := &sessions{gate: gate, hub: hub, tag: tag, byCaller: map[string]map[string]*session{}}
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		recovery.Run(ctx, func() { s.expire(sessionIdle) })
	}, time.Minute)
	return s
}

// bindToCaller ties a session id to its caller, so that any replica can tell whose it is. It needs no key: all
// that a caller can forge is a session id of their own.
func bindToCaller(id string, caller access.Caller) string {
	sum := sha256.Sum256([]byte(id + "\n" + caller.UID() + "\n" + caller.Name))
	return id + "." + hex.EncodeToString(sum[:16])
}

// ownerOf returns the tag of the replica that began a session, if the session is this caller's.
func ownerOf(id string, caller access.Caller) (tag string, ok bool) {
	dot := strings.LastIndexByte(id, '.')
	tag, _, _ = strings.Cut(id, ".")
	return tag, dot > 0 && bindToCaller(id[:dot], caller) == id
}

func (s *sessions) begin(ctx context.Context, caller access.Caller) (*session, error) {
	if s.gate.AtLimit(caller, access.Session) {
		if spare := s.idlest(caller.Name); spare != nil {
			s.end(spare)
		}
	}
	release, err := s.gate.Hold(ctx, caller, access.Session)
	if err != nil {
		return nil, err
	}
	made := &session{
		id: bindToCaller(s.tag+"."+rand.Text(), caller), caller: caller.Name,
		subscriber: s.hub.NewSubscriber(), release: release, idleSince: time.Now(),
	}
	if err := made.subscriber.WatchList(ctx, caller); err != nil {
		release()
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byCaller[caller.Name] == nil {
		s.byCaller[caller.Name] = map[string]*session{}
	}
	s.byCaller[caller.Name][made.id] = made
	return made, nil
}

// use returns the session, or nil, and keeps it from expiring until done is called.
func (s *sessions) use(id string, caller access.Caller) (found *session, done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found = s.byCaller[caller.Name][id]; found == nil {
		return nil, nil
	}
	found.users++
	return found, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		found.users--
		found.idleSince = time.Now()
	}
}

func (s *sessions) end(ended *session) {
	s.mu.Lock()
	if delete(s.byCaller[ended.caller], ended.id); len(s.byCaller[ended.caller]) == 0 {
		delete(s.byCaller, ended.caller)
	}
	s.mu.Unlock()
	ended.subscriber.Close()
	ended.release()
}

func (s *session) idleFor(d time.Duration) bool { return s.users == 0 && time.Since(s.idleSince) >= d }

func (s *sessions) idlest(caller string) (idlest *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, candidate := range s.byCaller[caller] {
		if candidate.idleFor(sessionSpare) && (idlest == nil || candidate.idleSince.Before(idlest.idleSince)) {
			idlest = candidate
		}
	}
	return idlest
}

func (s *sessions) expire(idle time.Duration) {
	var expired []*session
	s.mu.Lock()
	for _, own := range s.byCaller {
		for _, candidate := range own {
			if candidate.idleFor(idle) {
				expired = append(expired, candidate)
			}
		}
	}
	s.mu.Unlock()
	for _, session := range expired {
		s.end(session)
	}
}
