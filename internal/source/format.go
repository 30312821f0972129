package source

import (
	"encoding/json"
	"mime"
	"path"
	"strings"

	"github.com/gabriel-vasile/mimetype"
)

// The MIME types of what sources render themselves.
const (
	JSON = "application/json"
	YAML = "application/yaml"
	XML  = "application/xml"
	Text = "text/plain"
)

// byExtension is consulted in place of the system's table, which differs between machines and
// lacks most configuration formats.
var byExtension = map[string]string{
	".json": JSON, ".yaml": YAML, ".yml": YAML, ".xml": XML, ".toml": "application/toml", ".sql": "application/sql",
	".txt": Text, ".log": Text, ".conf": Text, ".ini": Text, ".env": Text, ".properties": Text,
	".md": "text/markdown", ".markdown": "text/markdown", ".csv": "text/csv", ".tsv": "text/tab-separated-values",
	".html": "text/html", ".htm": "text/html", ".css": "text/css", ".js": "text/javascript",
	".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".gif": "image/gif", ".webp": "image/webp",
	".svg": "image/svg+xml", ".pdf": "application/pdf",
}

// TypeByName returns the MIME type that a key's or file's extension stands for, or "".
func TypeByName(name string) string { return byExtension[strings.ToLower(path.Ext(name))] }

// TypeOf returns the MIME type by name's extension, and else by the start of data.
func TypeOf(name, data string) string {
	if known := TypeByName(name); known != "" {
		return known
	}
	const sniffed = 4096
	detected, _, _ := mime.ParseMediaType(mimetype.Detect([]byte(data[:min(len(data), sniffed)])).String())
	return detected
}

// MarshalJSON renders a value for reading: indented, and with <, > and & as they are.
func MarshalJSON[T any](value T) (string, error) {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return out.String(), err
}

// IndexEntry is a key or a file in view: Index.
type IndexEntry struct {
	Name     string `json:"name"`
	Size     int64  `json:"size"`
	MIMEType string `json:"mimeType"`
}

// Index renders view: Index.
func Index(entries []IndexEntry) (Content, error) {
	index := struct {
		Count      int          `json:"count"`
		TotalBytes int64        `json:"totalBytes"`
		Entries    []IndexEntry `json:"entries"`
	}{Count: len(entries), Entries: append([]IndexEntry{}, entries...)}
	for _, entry := range entries {
		index.TotalBytes += entry.Size
	}
	data, err := MarshalJSON(index)
	return Content{Data: data, MIMEType: JSON}, err
}
