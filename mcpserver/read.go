package mcpserver

import (
	"bytes"
	"encoding/base64"
	"sync"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/base/plainjson"
	"github.com/mcpres/mcpres/internal/report"
)

// The result of a read is put together from pieces, so that all but short content is encoded only
// once however often it is read:
//
//	{"contents":[{"uri":"…"   ,"mimeType":…,"_meta":{…},"text":"…"   }]}
//	  for this request          shared by all reads of the content    by era
const readStart = `{"contents":[{"uri":`

// shortContent is the size up to which content is encoded for each read. That is quick, and saves keeping
// thousands of texts twice.
const shortContent = 2 << 10

var (
	shortReplies sync.Pool

	legacyReadEnd = []byte("}]}")
	modernReadEnd = append([]byte("}],"), plainjson.Encode(modernCacheable())[1:]...)
)

func (h *handler) read(c *call) (result, error) {
	uri := c.message.Params.URI
	reading, err := h.gate.Read(c.ctx, c.caller, uri)
	if err != nil {
		return nil, err
	}
	if err := h.holdReply(c, len(reading.Data)); err != nil {
		return nil, err
	}
	start := plainjson.AppendString(append(make([]byte, 0, len(readStart)+len(uri)+2), readStart...), uri)
	end := legacyReadEnd
	if c.modern {
		end = modernReadEnd
	}
	var content []byte
	switch {
	case c.message.Params.Meta.Structured && reading.Report != nil:
		content = encodeContent(new(bytes.Buffer), reading, reading.Report)
	case len(reading.Data) <= shortContent:
		content = encodeContent(c.borrow(&shortReplies), reading, nil)
	default:
		content = reading.Encoded(func() []byte { return encodeContent(new(bytes.Buffer), reading, nil) })
	}
	return result{start, content, end}, nil
}

type contentMeta struct {
	Resource   string              `json:"mcpres.dev/resource"`
	Source     v1alpha1.SourceType `json:"mcpres.dev/source"`
	Version    string              `json:"mcpres.dev/version"`
	Redactions int                 `json:"mcpres.dev/redactions"`
	Truncated  bool                `json:"mcpres.dev/truncated"`
	NoteLines  int                 `json:"mcpres.dev/noteLines,omitempty"`
	Gaps       []report.Gap        `json:"mcpres.dev/gaps,omitempty"`
	Report     *report.Report      `json:"mcpres.dev/report,omitempty"`
}

// encodeContent returns the members of a resource's contents that follow its URI. It writes to an empty buffer.
func encodeContent(out *bytes.Buffer, reading access.Reading, data *report.Report) []byte {
	members := struct {
		MIMEType string      `json:"mimeType,omitempty"`
		Meta     contentMeta `json:"_meta"`
		Text     *string     `json:"text,omitempty"`
		Blob     *string     `json:"blob,omitempty"`
	}{
		MIMEType: reading.MIMEType,
		Meta:     contentMeta{reading.Entry.Name, reading.Entry.Type, reading.Version, reading.Redactions, reading.Truncated, reading.NoteLines, reading.Gaps, data},
	}
	if reading.Text {
		members.Text = &reading.Data
	} else {
		members.Blob = new(base64.StdEncoding.EncodeToString([]byte(reading.Data)))
	}
	plainjson.Write(out, &members)
	encoded := out.Bytes()
	encoded[0] = ','
	return encoded[:len(encoded)-len("}")]
}
