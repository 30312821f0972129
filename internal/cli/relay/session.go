package relay

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpres/mcpres/internal/cli/rpc"
)

// session is a legacy client's one session. It outlives the server's, each of which is a link.
type session struct {
	running context.Context
	client  *rpc.Client
	write   func(rpc.Message)

	// linking is held while a link is made, so that many requests that miss one make only one.
	linking sync.Mutex
	hello   *rpc.Message
	link    atomic.Pointer[link]

	// subscribing keeps a restoration from undoing the client's unsubscribe.
	subscribing sync.Mutex
	uris        map[string]struct{}

	streaming sync.Once
}

// link is a session on the server. Its context ends when it is replaced.
type link struct {
	rpc.Session
	ctx  context.Context
	drop context.CancelFunc
}

func newSession(running context.Context, client *rpc.Client, write func(rpc.Message)) *session {
	return &session{running: running, client: client, write: write, uris: map[string]struct{}{}}
}

// handle passes on one message of the client, and returns the response if it is a request.
func (s *session) handle(ctx context.Context, m rpc.Message) (rpc.Message, error) {
	switch m.Method {
	case mcp.MethodInitialize:
		s.linking.Lock()
		defer s.linking.Unlock()
		return s.initialize(ctx, m)
	case mcp.MethodNotificationInitialized:
		_, err := s.send(ctx, m)
		s.startStream()
		return rpc.Message{}, err
	case mcp.MethodResourcesSubscribe, mcp.MethodResourcesUnsubscribe:
		s.startStream()
		s.subscribing.Lock()
		defer s.subscribing.Unlock()
		response, err := s.send(ctx, m)
		if m.Method == mcp.MethodResourcesUnsubscribe {
			delete(s.uris, m.Parameters().URI)
		} else if err == nil && response.Error == nil {
			s.uris[m.Parameters().URI] = struct{}{}
		}
		return response, err
	}
	return s.send(ctx, m)
}

// initialize makes a new link. The caller holds linking.
func (s *session) initialize(ctx context.Context, hello rpc.Message) (rpc.Message, error) {
	reply, err := s.client.Send(ctx, rpc.Session{}, hello, s.write)
	if err != nil || reply.Error != nil {
		return reply.Message, err
	}
	var result struct {
		ProtocolVersion string `json:"protocolVersion"`
	}
	if err := json.Unmarshal(reply.Result, &result); err != nil {
		return rpc.Message{}, fmt.Errorf("the result of initialize: %w", err)
	}

	fresh := &link{Session: rpc.Session{ID: reply.SessionID, ProtocolVersion: result.ProtocolVersion}}
	fresh.ctx, fresh.drop = context.WithCancel(s.running)
	s.hello = &hello
	if old := s.link.Swap(fresh); old != nil {
		old.drop()
	}
	return reply.Message, nil
}

// relink replaces a link that the server has lost, unless that was done meanwhile.
func (s *session) relink(ctx context.Context, lost *link) error {
	s.linking.Lock()
	defer s.linking.Unlock()
	if s.link.Load() != lost {
		return nil
	}
	response, err := s.initialize(ctx, *s.hello)
	if err != nil {
		return err
	}
	if response.Error != nil {
		return response.Error
	}
	_, err = s.client.Send(ctx, s.link.Load().Session, rpc.NewMessage(nil, mcp.MethodNotificationInitialized, rpc.Params{}), s.write)
	return err
}

func (s *session) send(ctx context.Context, m rpc.Message) (rpc.Message, error) {
	// Twice more, because in a rolling update the replica that was found next may be the next to go.
	for retries := 2; ; retries-- {
		var current rpc.Session
		link := s.link.Load()
		if link != nil {
			current = link.Session
		}
		reply, err := s.client.Send(ctx, current, m, s.write)
		if !errors.Is(err, rpc.ErrSessionLost) || retries == 0 {
			return reply.Message, err
		}
		if err := s.relink(ctx, link); err != nil {
			return rpc.Message{}, err
		}
	}
}

// startStream keeps the stream of notifications open from now on. It returns once the first attempt
// has succeeded or failed, so that no subscription comes before it.
func (s *session) startStream() {
	if s.link.Load() == nil {
		return
	}
	s.streaming.Do(func() {
		tried := make(chan struct{})
		markTried := sync.OnceFunc(func() { close(tried) })
		first := true
		go s.client.Keep(s.running, nil, func(up func()) error {
			defer markTried()
			gap := !first
			first = false
			return s.stream(func(link *link) error {
				markTried()
				if gap {
					if err := s.restore(link); err != nil {
						return err
					}
				}
				up()
				return nil
			})
		})
		<-tried
	})
}

func (s *session) stream(opened func(*link) error) error {
	link := s.link.Load()
	err := s.client.Stream(link.ctx, link.Session, func() error { return opened(link) }, s.write)
	if errors.Is(err, rpc.ErrSessionLost) {
		if err := s.relink(s.running, link); err != nil {
			return err
		}
	}
	if link.ctx.Err() != nil {
		return rpc.ErrSessionLost
	}
	return err
}

// restore subscribes again, and then tells the client what it may have missed.
func (s *session) restore(link *link) error {
	s.subscribing.Lock()
	defer s.subscribing.Unlock()
	uris := slices.Sorted(maps.Keys(s.uris))
	for _, uri := range uris {
		request := rpc.NewMessage(json.RawMessage(`"mcpres-connect"`), mcp.MethodResourcesSubscribe, rpc.Params{URI: uri})
		reply, err := s.client.Send(link.ctx, link.Session, request, s.write)
		if err != nil {
			return err
		}
		if reply.Error != nil {
			s.client.Log(fmt.Sprintf("mcpres no longer grants a subscription to %s: %v", uri, reply.Error))
		}
	}
	for _, notification := range rpc.MayHaveChanged(nil, mcp.SubscriptionFilter{ResourceSubscriptions: uris, ResourcesListChanged: true}) {
		s.write(notification)
	}
	return nil
}

// end frees the server's session, which counts against the caller's limit.
func (s *session) end() {
	if link := s.link.Load(); link != nil && link.ID != "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(s.running), time.Second)
		defer cancel()
		s.client.End(ctx, link.Session)
	}
}
