package rpc

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"mime"
	"net/http"
	"time"
)

const (
	// maxMessage has room for 16Mi of content in which JSON escapes every byte.
	maxMessage = 100 << 20
	// maxSilence is several of the server's keep-alives. A connection that a laptop's sleep or a
	// NAT dropped gives no other sign.
	maxSilence = 2 * time.Minute
)

var (
	errStreamEnded = errors.New("mcpres ended the stream")
	errNotMCP      = errors.New("the endpoint does not speak MCP")
)

// messages yields what a response holds: one JSON message, or a stream of events.
func messages(response *http.Response) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		switch mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); mediaType {
		case "application/json":
			data, err := io.ReadAll(io.LimitReader(response.Body, maxMessage))
			if err != nil {
				yield(Message{}, err)
				return
			}
			yield(decode(data))
		case "text/event-stream":
			events(watchedBody{response.Body}, yield)
		default:
			yield(Message{}, fmt.Errorf("%w: it answered with %q", errNotMCP, mediaType))
		}
	}
}

func events(stream io.Reader, yield func(Message, error) bool) {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxMessage)
	var data []byte
	for lines.Scan() {
		if value, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok {
			data = append(append(data, value...), '\n')
		} else if len(lines.Bytes()) == 0 {
			if len(bytes.TrimSpace(data)) > 0 && !yield(decode(data)) {
				return
			}
			data = nil
		}
	}
	if err := lines.Err(); err != nil {
		yield(Message{}, fmt.Errorf("the stream from mcpres broke: %w", err))
	}
}

func decode(data []byte) (Message, error) {
	var m Message
	if err := json.Unmarshal(data, &m); err != nil || (m.Method == "" && m.Result == nil && m.Error == nil) {
		return m, fmt.Errorf("%w: its answer is not a JSON-RPC message", errNotMCP)
	}
	return m, nil
}

// watchedBody closes itself when a read waits for too long.
type watchedBody struct{ io.ReadCloser }

func (b watchedBody) Read(p []byte) (int, error) {
	defer time.AfterFunc(maxSilence, func() { b.Close() }).Stop()
	return b.ReadCloser.Read(p)
}
