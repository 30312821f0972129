// Package relay is an MCP server on standard input and output that passes each message on to
// mcpres, in the protocol era that the client chose, and hides restarts from the client.
package relay

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpres/mcpres/internal/base/plainjson"
	"github.com/mcpres/mcpres/internal/cli/rpc"
)

var errDone = errors.New("the client has left")

type relay struct {
	server rpc.Server
	log    func(string)
	stop   context.CancelCauseFunc

	writing sync.Mutex
	out     io.Writer

	// inFlight holds the *call of each request, by its id.
	inFlight sync.Map
	// answering counts the messages that will end by themselves, unlike a listen.
	answering sync.WaitGroup

	// The rest belongs to the goroutine that reads the input.

	// initialized is closed once the last initialize has been answered.
	initialized <-chan struct{}
	// subscribed has the same for the last subscribe or unsubscribe of each URI.
	subscribed map[string]<-chan struct{}
	// batches says that the client asked for a protocol version that has them.
	batches bool
}

// destination is where a message's response goes, and what counts the work on it.
type destination struct {
	respond func(rpc.Message)
	work    *sync.WaitGroup
}

type call struct{ cancel context.CancelFunc }

// Run relays between the client on in and out, and the server. It returns when ctx ends, or when in has
// ended and all its requests are answered.
func Run(ctx context.Context, server rpc.Server, in io.Reader, out io.Writer, log func(string)) error {
	running, stop := context.WithCancelCause(ctx)
	r := &relay{server: server, log: log, stop: stop, out: out, subscribed: map[string]<-chan struct{}{}}

	// Not awaited, since nothing can interrupt a read of standard input.
	go func() {
		err := r.read(running, in)
		r.answering.Wait()
		stop(err)
	}()
	<-running.Done()
	// Wait for a message that is half written.
	r.writing.Lock()
	r.out = io.Discard
	r.writing.Unlock()

	if err := context.Cause(running); ctx.Err() == nil && !errors.Is(err, errDone) {
		return err
	}
	return nil
}

func (r *relay) read(ctx context.Context, in io.Reader) error {
	lines := bufio.NewReader(in)
	for {
		line, err := lines.ReadBytes('\n')
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); len(line) > 0 {
			r.accept(ctx, line)
		}
		if errors.Is(err, io.EOF) {
			return errDone
		}
		if err != nil {
			return fmt.Errorf("reading from the client: %w", err)
		}
	}
}

// accept starts the work that a line asks for. It never waits for the endpoint.
func (r *relay) accept(ctx context.Context, line []byte) {
	var batch []json.RawMessage
	if !r.batches || line[0] != '[' || json.Unmarshal(line, &batch) != nil || len(batch) == 0 {
		r.acceptMessage(ctx, line, destination{r.write, &r.answering})
		return
	}
	// The messages are sent one by one, so that each can be retried or canceled by itself.
	responses := make(chan rpc.Message, len(batch))
	to := destination{func(m rpc.Message) { responses <- m }, new(sync.WaitGroup)}
	for _, message := range batch {
		r.acceptMessage(ctx, message, to)
	}
	r.answering.Go(func() {
		to.work.Wait()
		close(responses)
		var all []rpc.Message
		for response := range responses {
			all = append(all, response)
		}
		if len(all) > 0 {
			r.writeLine(append(plainjson.Encode(all), '\n'))
		}
	})
}

func (r *relay) acceptMessage(ctx context.Context, line []byte, to destination) {
	var m rpc.Message
	if err := json.Unmarshal(line, &m); err != nil || (m.Method == "" && m.Result == nil && m.Error == nil) {
		failure := &rpc.Error{Code: mcp.INVALID_REQUEST, Message: "a line must hold one JSON-RPC message; only protocol versions up to 2025-03-26 have batches"}
		if !json.Valid(line) {
			failure = &rpc.Error{Code: mcp.PARSE_ERROR, Message: "the line is not JSON"}
		}
		to.respond(rpc.Failure(m.ID, failure))
		return
	}

	params := m.Parameters()
	switch {
	case m.Method == mcp.MethodNotificationCancelled:
		// Closing the HTTP request is what cancels it, in either era.
		if request, ok := r.inFlight.Load(string(params.RequestID)); ok {
			request.(*call).cancel()
		}
	case m.IsListen():
		go r.answer(ctx, m, r.write, func(ctx context.Context) (rpc.Message, error) {
			return r.server.Answer(ctx, m, func(notification rpc.Message) {
				if ctx.Err() == nil {
					r.write(notification)
				}
			})
		})()
	case m.IsRequest():
		to.work.Go(r.answer(ctx, m, to.respond, r.inTurn(m, params)))
	default:
		go r.answer(ctx, m, to.respond, r.inTurn(m, params))()
	}
}

// inTurn returns the sending of a message. None overtakes an initialize, or a subscribe or unsubscribe of
// its own URI. The rest run side by side.
func (r *relay) inTurn(m rpc.Message, params rpc.Params) func(context.Context) (rpc.Message, error) {
	before, done := []<-chan struct{}{r.initialized, r.subscribed[params.URI]}, make(chan struct{})
	switch {
	case m.Method == mcp.MethodInitialize:
		r.initialized, r.batches = done, params.ProtocolVersion <= mcp.ProtocolVersion20250326
	case params.URI != "" && (m.Method == mcp.MethodResourcesSubscribe || m.Method == mcp.MethodResourcesUnsubscribe):
		r.subscribed[params.URI] = done
	}
	return func(ctx context.Context) (rpc.Message, error) {
		defer close(done)
		for _, earlier := range before {
			if earlier != nil {
				<-earlier
			}
		}
		return r.server.Answer(ctx, m, r.write)
	}
}

// answer makes a request cancellable at once, and returns the work of answering it.
func (r *relay) answer(ctx context.Context, m rpc.Message, respond func(rpc.Message), send func(context.Context) (rpc.Message, error)) func() {
	ctx, cancel := context.WithCancel(ctx)
	this := &call{cancel: cancel}
	if m.IsRequest() {
		r.inFlight.Store(string(m.ID), this)
	}
	return func() {
		defer cancel()
		response, err := send(ctx)
		r.inFlight.CompareAndDelete(string(m.ID), this)
		switch {
		case ctx.Err() != nil:
		case m.IsRequest() && err != nil:
			respond(rpc.Failure(m.ID, err))
		case m.IsRequest():
			respond(response)
		case err != nil:
			r.log(fmt.Sprintf("%s was not delivered: %v", m.Method, err))
		}
	}
}

func (r *relay) write(m rpc.Message) { r.writeLine(m.Line()) }

func (r *relay) writeLine(line []byte) {
	r.writing.Lock()
	defer r.writing.Unlock()
	if _, err := r.out.Write(line); err != nil {
		r.stop(fmt.Errorf("writing to the client: %w", err))
	}
}
