package clusters

import (
	"context"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"k8s.io/utils/ptr"

	"github.com/mcpres/mcpres/internal/cli/rpc"
	"github.com/mcpres/mcpres/internal/report/toolset"
)

// branch is one cluster's part of a listen.
type branch struct {
	Cluster
	wanted mcp.SubscriptionFilter
	// spellings has how the client wrote each URI.
	spellings map[string][]string
	// granted gets what the cluster acknowledges, and is closed when its listen ends.
	granted chan mcp.SubscriptionFilter
}

// listen opens a listen on each cluster that the request concerns, and acknowledges them as one. As on one
// server, a URI that nothing serves is left out.
func (s *Server) listen(ctx context.Context, m rpc.Message, notify func(rpc.Message)) (rpc.Message, error) {
	wanted := ptr.Deref(m.Parameters().Notifications, mcp.SubscriptionFilter{})
	branches := s.branches(wanted)
	acknowledged := make(chan struct{})
	var listening sync.WaitGroup
	for _, b := range branches {
		listening.Go(func() { b.run(ctx, m, len(branches) > 1, acknowledged, notify) })
	}

	granted := mcp.SubscriptionFilter{ResourcesListChanged: wanted.ResourcesListChanged}
	for _, b := range branches {
		for _, uri := range (<-b.granted).ResourceSubscriptions {
			granted.ResourceSubscriptions = append(granted.ResourceSubscriptions, b.spellings[uri]...)
		}
	}
	notify(rpc.Acknowledgement(m.ID, granted))
	close(acknowledged)
	listening.Wait()

	end := mcp.SubscriptionsListenResult{Result: mcp.Result{ResultType: mcp.ResultTypeComplete}}
	end.EnsureResultMeta().SetServerInfo(toolset.Identity)
	end.Meta.SetSubscriptionID(m.ID)
	return m.Response(encode(end)), ctx.Err()
}

func (s *Server) branches(wanted mcp.SubscriptionFilter) (branches []*branch) {
	for _, c := range s.clusters {
		b := &branch{Cluster: c, spellings: map[string][]string{}, granted: make(chan mcp.SubscriptionFilter, 1)}
		b.wanted.ResourcesListChanged = wanted.ResourcesListChanged
		for _, address := range wanted.ResourceSubscriptions {
			name, uri := Split(address)
			if name != c.Name {
				continue
			}
			if b.spellings[uri] == nil {
				b.wanted.ResourceSubscriptions = append(b.wanted.ResourceSubscriptions, uri)
			}
			b.spellings[uri] = append(b.spellings[uri], address)
		}
		if !b.wanted.IsEmpty() {
			branches = append(branches, b)
		}
	}
	return branches
}

func (b *branch) run(ctx context.Context, request rpc.Message, othersWait bool, acknowledged <-chan struct{}, notify func(rpc.Message)) {
	defer close(b.granted)
	_, err := resultOf(b.Upstream.Listen(ctx, withParam(request, "notifications", b.wanted), othersWait, func(m rpc.Message) {
		params := m.Parameters()
		if m.Method == mcp.MethodNotificationSubscriptionsAcknowledged {
			b.granted <- ptr.Deref(params.Notifications, mcp.SubscriptionFilter{})
			return
		}
		<-acknowledged
		if m.Method != mcp.MethodNotificationResourceUpdated {
			notify(m)
		}
		for _, address := range b.spellings[params.URI] {
			notify(withParam(m, "uri", address))
		}
	}))
	if err != nil && ctx.Err() == nil {
		b.Upstream.Log("no subscription was granted: " + err.Error())
	}
}
