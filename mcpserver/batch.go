package mcpserver

import (
	"encoding/json"
	"io"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpres/mcpres/internal/base/recovery"
)

// maxBatch is the most messages in one batch.
const maxBatch = 100

// answerBatch answers the messages of a batch one after the other. It writes each response at once, so
// that a batch needs no more memory than a single request.
func (h *handler) answerBatch(c *call) error {
	messages, err := splitBatch(c.body, c.request.Header)
	if err != nil {
		return err
	}
	c.untimed = true // each message is timed by itself
	before := "["
	for i, part := range h.queue(c, messages) {
		if part.began = time.Now(); part.ctx.Err() != nil {
			part.release()
			continue
		}
		var answer result
		err := recovery.Call(c.ctx, func() (err error) {
			answer, err = h.answerInBatch(part, i == 0)
			return err
		})
		h.observe(part, part.outcome(err))
		if answer != nil || err != nil {
			if !c.written {
				c.writer.Header()["Content-Type"] = contentTypeJSON
				c.writeStatus(http.StatusOK)
			}
			extendWriteDeadline(c.writer)
			response, _ := part.respond(answer, err)
			response.writeTo(c.writer, before, "", nil)
			clearWriteDeadline(c.writer, c.request)
			before = ","
		}
		part.release()
	}
	if c.written {
		extendWriteDeadline(c.writer)
		_, _ = io.WriteString(c.writer, "]\n")
	}
	return nil
}

// queue returns a call for each message. A request can be canceled from now on, before its turn has come.
func (h *handler) queue(c *call, messages []json.RawMessage) (parts []*call) {
	for _, body := range messages {
		part := &call{
			writer: c.writer, request: c.request, ctx: c.ctx, caller: c.caller, body: body, inBatch: true,
			sessionID: c.sessionID, owner: c.owner, session: c.session, releaseRequest: nothing, releaseBody: nothing,
		}
		if c.sessionID != "" && part.message.decode(body) == nil && part.message.isRequest() {
			// An id that is in use now is tried again in its turn.
			if done, err := h.running.add(part); err == nil {
				part.queued, part.releases = true, append(part.releases, done)
			}
		}
		parts = append(parts, part)
	}
	return parts
}

// answerInBatch admits every message but the first, for which the HTTP request was admitted. A batch thus
// saves no part of the caller's rate, and does not outlast their token.
func (h *handler) answerInBatch(c *call, first bool) (result, error) {
	if !first {
		if err := h.admit(c); err != nil {
			if c.message.decode(c.body) == nil && !c.message.isRequest() {
				return nil, nil // A notification gets no response, not even a refusal.
			}
			return nil, err
		}
		c.releaseRequest()
	}
	return h.answer(c)
}

func splitBatch(body []byte, header http.Header) (messages []json.RawMessage, err error) {
	if version := header.Get(mcp.HeaderProtocolVersion); version > mcp.ProtocolVersion20250326 {
		return nil, badRequest(mcp.INVALID_REQUEST, "protocol versions after %s have no batches; send each message by itself", mcp.ProtocolVersion20250326)
	}
	// An array takes the first elements and skips the rest, so a huge batch is never held.
	var elements [maxBatch + 1]json.RawMessage
	if json.Unmarshal(body, &elements) != nil {
		return nil, errNotJSON
	}
	for _, element := range elements {
		if element != nil {
			messages = append(messages, element)
		}
	}
	if len(messages) == 0 || len(messages) > maxBatch {
		return nil, badRequest(mcp.INVALID_REQUEST, "a batch must hold 1 to %d messages", maxBatch)
	}
	return messages, nil
}
