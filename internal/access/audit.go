package access

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/mcpres/mcpres/internal/base/plainjson"
	"github.com/mcpres/mcpres/internal/base/uri"
	"github.com/mcpres/mcpres/internal/resource/registry"
)

// event is what a caller asked for, as far as it is known.
type event struct {
	caller Caller
	action string
	uri    string
	entry  *registry.Entry
	// bytes and redactions are those of the content that was served.
	bytes, redactions int

	// query is a search's text, a log query's grep or PromQL.
	query string
	// searched counts the URIs that a search read, and shown names those that its result quotes.
	searched int
	shown    []string
}

func (e *event) count(served Reading) {
	e.bytes += len(served.Data)
	e.redactions += served.Redactions
}

// refuse audits and counts a refusal, and returns what the caller is to be told.
func (g *Gate) refuse(ctx context.Context, e event, err error) error {
	refusal := Explain(err)
	if errors.Is(ctx.Err(), context.Canceled) && (refusal.Code == SourceFailed || refusal.Code == Unavailable) {
		// The caller hung up, which is no failure of ours.
		g.audit(&e, canceled, "")
		return refusal
	}
	g.metrics.Refusals.WithLabelValues(string(refusal.Code)).Inc()
	g.audit(&e, refusal.Code, refusal.Reason)
	if refusal.Code == forbidden {
		return errAbsent
	}
	return refusal
}

var auditBuffers = sync.Pool{New: func() any { return new([]byte) }}

// audit writes a line in the form of the operator's other logs. It does not go through slog, because
// every read pays for it, and so that no log level can turn it off.
func (g *Gate) audit(e *event, decision Code, reason string) {
	var caller, credential, resource string
	if e.caller.Caller != nil {
		caller, credential = e.caller.Name, e.caller.Credential()
	}
	shownURI := e.uri
	if e.entry != nil {
		resource = e.entry.Name
	}
	if e.entry == nil || e.uri != e.entry.Template.String() {
		shownURI = g.callersText(e.uri)
	}

	buffer := auditBuffers.Get().(*[]byte)
	defer auditBuffers.Put(buffer)
	line := time.Now().AppendFormat(append((*buffer)[:0], `{"time":"`...), time.RFC3339Nano)
	line = plainjson.AppendString(append(line, `","level":"INFO","msg":"audit","action":`...), e.action)
	line = plainjson.AppendString(append(line, `,"decision":`...), string(decision))
	line = plainjson.AppendString(append(line, `,"caller":`...), caller)
	line = plainjson.AppendString(append(line, `,"address":`...), e.caller.address)
	line = plainjson.AppendString(append(line, `,"uri":`...), shownURI)
	line = plainjson.AppendString(append(line, `,"resource":`...), resource)
	line = strconv.AppendInt(append(line, `,"bytes":`...), int64(e.bytes), 10)
	line = strconv.AppendInt(append(line, `,"redactions":`...), int64(e.redactions), 10)
	if credential != "" {
		line = plainjson.AppendString(append(line, `,"credential":`...), credential)
	}
	if reason != "" {
		line = plainjson.AppendString(append(line, `,"reason":`...), reason)
	}
	if e.query != "" {
		line = plainjson.AppendString(append(line, `,"query":`...), g.callersText(e.query))
	}
	if e.action == actionSearch && decision == allowed {
		line = strconv.AppendInt(append(line, `,"searched":`...), int64(e.searched), 10)
		line = append(line, `,"shown":[`...)
		for i, shown := range e.shown {
			if i > 0 {
				line = append(line, ',')
			}
			line = plainjson.AppendString(line, g.callersText(shown))
		}
		line = append(line, ']')
	}
	line = append(line, "}\n"...)
	_, _ = g.auditLog.Write(line)
	*buffer = line
}

// callersText redacts what a caller wrote, which may be a credential pasted into the wrong place.
func (g *Gate) callersText(text string) string {
	if len(text) > uri.MaxLength {
		return "(over the length limit)"
	}
	text, _ = g.redactor.Text(text)
	return text
}
