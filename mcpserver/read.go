package mcpserver

import (
	"encoding/base64"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/base/plainjson"
	"github.com/mcpres/mcpres/internal/report"
)

// The result of a read is put together from pieces, so that content is encoded only once however
// often it is read:
//
//	{"contents":[{"uri":"…"   ,"mimeType":…,"_meta":{…},"text":"…"   }]}
//	  for this request          shared by all reads of the content    by era
const readStart = `{"contents":[{"uri":`

var (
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
	if c.message.Params.Meta.Structured && reading.Report != nil {
		content = encodeContent(reading, reading.Report)
	} else {
		content = reading.Encoded(func() []byte { return encodeContent(reading, nil) })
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

// encodeContent returns the members of a resource's contents that follow its URI.
func encodeContent(reading access.Reading, data *report.Report) []byte {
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
	encoded := plainjson.Encode(members)
	encoded[0] = ','
	return encoded[:len(encoded)-len("}")]
}
