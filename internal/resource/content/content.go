// Package content turns what a source reads into what may be served. It redacts, caps and caches it for
// every kind of source, so that none can forget to, and bounds the memory of the renders under way.
package content

import (
	"sync"

	"github.com/mcpres/mcpres/internal/report"
)

// Content is what a read returns: redacted and within its limit. Its exported fields never change.
type Content struct {
	Data     string
	MIMEType string
	// Report is what Data was rendered from, if the source's result is typed.
	Report *report.Report
	// Gaps are what Data does not cover, if there is no Report to hold them.
	Gaps []report.Gap
	// GapsInData are further gaps that Data names itself.
	GapsInData []report.Gap
	// Text says that Data is served as text, not as a blob.
	Text bool
	// Version is the same on every replica. It is a digest of the type and of Data, or of the source's
	// State if it gave one, so two contents with one Version may differ in Data.
	Version    string
	Truncated  bool
	Redactions int
	// NoteLines is how many lines at the start of a log are notes of mcpres.
	NoteLines int

	encoding Encoding
	// reweigh adds bytes to the content's weight in the cache. It is nil if the content is not cached.
	reweigh func(bytes int)
}

// Encoded returns what encode returned the first time that it was called for this content. The transport
// keeps the bytes of its reply here. They count against the cache's size, and must not be changed.
func (c *Content) Encoded(encode func() []byte) []byte {
	return c.encoding.Get(func() []byte {
		encoded := encode()
		if c.reweigh != nil {
			c.reweigh(cap(encoded))
		}
		return encoded
	})
}

// Encoding is bytes that are made when they are first needed.
type Encoding struct {
	once  sync.Once
	bytes []byte
}

// Get returns what encode returned the first time, which must not be nil. The bytes must not be changed.
func (e *Encoding) Get(encode func() []byte) []byte {
	if e.once.Do(func() { e.bytes = encode() }); e.bytes == nil {
		return encode() // The first call panicked.
	}
	return e.bytes
}
