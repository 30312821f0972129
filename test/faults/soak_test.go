package faults_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"runtime/pprof"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/test/internal/harness"
)

var (
	soakSeed   = flag.Uint64("soak.seed", 1, "Chooses the soak's steps.")
	soakRounds = flag.Int("soak.rounds", 4, "How often the soak breaks things, heals them and checks.")
)

const (
	stepsPerRound = 40
	maxFollowers  = 16
)

// subject is an McpResource, and what the cluster holds for it.
type subject struct {
	name, uri, spec string
	container       *localcluster.Container // nil for a ConfigMap
	declared        bool
	text            string // the value or the last line, and "" if the ConfigMap is deleted
}

func (s *subject) matches(got string) bool {
	switch {
	case !s.declared:
		return strings.Contains(got, "not found")
	case s.text == "":
		return strings.Contains(got, "does not exist")
	case s.container != nil:
		return strings.HasSuffix(got, s.text+"\n")
	}
	return got == s.text
}

type soak struct {
	*fleet

	random    *rand.Rand
	replicas  [2]atomic.Pointer[replica]
	requests  atomic.Uint64
	subjects  []*subject
	followers []*follower
	sessions  []string
	lines     int
	// cures holds what ends each fault that is going on.
	cures map[string]func()
}

// Not parallel, since it counts the process's goroutines.
func TestSoak(t *testing.T) {
	s := newSoak(t)
	before := s.settledUsage()
	for range maxFollowers / 2 {
		s.join()
	}
	for round := range *soakRounds {
		var story []string
		for range stepsPerRound {
			story = append(story, s.step())
			time.Sleep(time.Duration(s.random.IntN(120)) * time.Millisecond)
		}
		t.Logf("seed %d, round %d: %s", *soakSeed, round, strings.Join(story, ", "))
		s.heal()
		harness.Eventually(t, s.noneIsStale)
	}

	for len(s.followers) > 0 {
		s.leave()
	}
	// A session whose end got lost on the way would otherwise stay until it expires. Both replicas are
	// told, since one that has just had a fault may not know of the other yet.
	for _, session := range s.sessions {
		for i := range s.replicas {
			s.replicas[i].Load().carry(s.client(harness.Legacy, session)).Do(t, http.MethodDelete, nil, nil)
		}
	}
	for _, subject := range s.subjects {
		s.Serve(subject.name, "source: {inline: {text: other}}")
		s.Declare(subject.name, subject.spec)
	}
	harness.Eventually(t, func() error {
		// The first count may include goroutines of the start, so only more of them is a leak.
		if after := s.usage(); after.goroutines > before.goroutines || after.watches != before.watches || after.follows != before.follows {
			return fmt.Errorf("it began with %+v, and ends with %+v:\n%s", before, after, strings.Join(operatorGoroutines(), "\n\n"))
		}
		return nil
	})
}

func newSoak(t *testing.T) *soak {
	s := &soak{fleet: newFleet(t), random: rand.New(rand.NewPCG(*soakSeed, 0)), cures: map[string]func(){}}
	a, b := s.pair()
	s.replicas[0].Store(a)
	s.replicas[1].Store(b)
	for i := range 4 {
		next := &subject{name: fmt.Sprint("subject-", i), declared: true}
		if next.spec = "source: {configMap: {name: " + next.name + ", key: value}}"; i == 0 {
			next.spec, next.container = "source: {podLogs: {name: web}}", s.Pod("web")
		}
		s.edit(next)
		next.uri = s.Serve(next.name, next.spec)
		s.subjects = append(s.subjects, next)
	}
	return s
}

func (s *soak) client(era, session string) *harness.Wire {
	return &harness.Wire{Era: era, Token: s.token, Session: session, Client: gateway(s.transport)}
}

// anywhere stands in for the Service.
func (s *soak) anywhere(w *harness.Wire) *harness.Wire {
	return s.replicas[rand.New(rand.NewPCG(*soakSeed, s.requests.Add(1))).IntN(2)].Load().carry(w)
}

// step does one random thing, and says what.
func (s *soak) step() string {
	subject, at := s.subjects[s.random.IntN(len(s.subjects))], s.random.IntN(2)
	switch dice := s.random.IntN(100); {
	case dice < 40:
		s.edit(subject)
		return "edit " + subject.name
	case dice < 46 && subject.container == nil && subject.text != "":
		s.Delete(&corev1.ConfigMap{}, subject.name)
		subject.text = ""
		return "delete the source of " + subject.name
	case dice < 49 && subject.declared:
		s.Withdraw(subject.name)
		subject.declared = false
		return "withdraw " + subject.name
	case dice < 60:
		s.Declare(subject.name, subject.spec)
		subject.declared = true
		return "declare " + subject.name
	case dice < 68 && len(s.followers) < maxFollowers:
		s.join()
		return "join"
	case dice < 72 && len(s.followers) > 1:
		s.leave()
		return "leave"
	case dice < 97:
		return s.fault(s.replicas[at].Load())
	}
	return s.replace(at)
}

func (s *soak) edit(subject *subject) {
	if subject.container != nil {
		s.lines++
		subject.text = fmt.Sprint("line ", s.lines)
		subject.container.Log(subject.text)
		return
	}
	// Of few values, so that content often comes back to what it was.
	subject.text = fmt.Sprint("value ", s.random.IntN(3))
	s.set(subject.name, subject.text)
}

func (s *soak) join() {
	f := &follower{
		t: s.t, uri: s.subjects[s.random.IntN(len(s.subjects))].uri, anywhere: s.anywhere,
		wire: s.client([]string{harness.Modern, harness.Legacy}[s.random.IntN(2)], ""),
	}
	f.start()
	s.followers = append(s.followers, f)
}

func (s *soak) leave() {
	s.heal() // or its last request could take long
	at := s.random.IntN(len(s.followers))
	s.followers[at].stop()
	s.sessions = append(s.sessions, s.followers[at].sessions...)
	s.followers = slices.Delete(s.followers, at, at+1)
}

// fault begins one, or ends it if it is going on.
func (s *soak) fault(r *replica) string {
	container, done := s.subjects[0].container, func() {}
	faults := []struct {
		name  string
		begin func() (cure func())
	}{
		{"held watches of " + r.name, r.api.HoldWatches},
		{"delayed watches of " + r.name, func() func() {
			r.api.DelayWatches(900 * time.Millisecond)
			return func() { r.api.DelayWatches(0) }
		}},
		{"expired watches of " + r.name, func() func() { r.api.ExpireWatches(); return done }},
		{"outage of " + r.name, func() func() {
			r.api.Refuse()
			return func() { harness.Check(s.t, r.api.Accept(s.t.Context())) }
		}},
		{"deaf " + r.name, func() func() { r.side.deaf.Store(true); return r.side.heal }},
		{"cut clients of " + r.name, func() func() { r.front.cut(); return done }},
		{"hung kubelet", container.Hang},
		{"kubelet hangs up", func() func() { container.HangUp(); return done }},
	}
	fault := faults[s.random.IntN(len(faults))]
	if cure := s.cures[fault.name]; cure != nil {
		delete(s.cures, fault.name)
		cure()
		return "end " + fault.name
	}
	s.cures[fault.name] = fault.begin()
	return fault.name
}

func (s *soak) heal() {
	for name, cure := range s.cures {
		delete(s.cures, name)
		cure()
	}
}

func (s *soak) replace(at int) string {
	old, how := s.replicas[at].Load(), "roll "
	for name, cure := range s.cures {
		if strings.HasSuffix(name, old.name) {
			delete(s.cures, name)
			defer cure() // only then, so that it may go in the middle of a fault
		}
	}
	if s.random.IntN(2) == 0 {
		how = "crash "
		old.crash()
	}
	s.replicas[at].Store(s.start())
	old.Stop()
	old.leave()
	return how + old.name
}

func (s *soak) noneIsStale() error {
	for _, f := range s.followers {
		subject := s.subjects[slices.IndexFunc(s.subjects, func(subject *subject) bool { return subject.uri == f.uri })]
		if got := *f.lastRead.Load(); !subject.matches(got) {
			return fmt.Errorf("a %s subscriber last read %q of %+v", f.wire.Era, got[max(0, len(got)-300):], *subject)
		}
	}
	return nil
}

type usage struct{ goroutines, watches, follows int }

func (s *soak) usage() usage {
	return usage{
		goroutines: len(operatorGoroutines()), follows: s.subjects[0].container.Follows(),
		watches: s.replicas[0].Load().api.OpenWatches() + s.replicas[1].Load().api.OpenWatches(),
	}
}

// settledUsage waits for what a start leaves under way.
func (s *soak) settledUsage() usage {
	last, since := s.usage(), time.Now()
	harness.Eventually(s.t, func() error {
		if now := s.usage(); now != last {
			last, since = now, time.Now()
		}
		if time.Since(since) < time.Second {
			return fmt.Errorf("%+v keeps changing", last)
		}
		return nil
	})
	return last
}

var (
	operatorFrame = regexp.MustCompile(`mcpres/(internal|mcpserver|controllers)|mark3labs/mcp-go|client-go/tools/cache`)
	rigFrame      = regexp.MustCompile(`mcpres/(internal/testing|test)`)
)

// operatorGoroutines leaves out those of the test, and of idle connections.
func operatorGoroutines() []string {
	var dump bytes.Buffer
	_ = pprof.Lookup("goroutine").WriteTo(&dump, 2)
	return slices.DeleteFunc(strings.Split(dump.String(), "\n\n"), func(stack string) bool {
		return !operatorFrame.MatchString(stack) || rigFrame.MatchString(stack)
	})
}
