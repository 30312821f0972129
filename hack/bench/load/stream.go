package load

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httputil"
	"strconv"
	"time"
)

// streamBuffer is small because there are thousands of streams, and holds any header or event.
const streamBuffer = 1 << 10

// Stream is a subscription to one URI.
type Stream struct {
	*Conn

	events *bufio.Reader
	quoted []byte
}

// Subscribe returns a Stream, which must be closed, once the server has granted it.
func (e Endpoint) Subscribe(ctx context.Context, uri string) (*Stream, error) {
	client, err := e.connect(ctx, streamBuffer)
	if err != nil {
		return nil, err
	}
	s := &Stream{Conn: client.Conn, quoted: []byte(strconv.Quote(uri))}
	if e.Era == Modern {
		if err = s.open(client.Request("subscriptions/listen", Params{Notifications: &filter{URIs: []string{uri}}})); err == nil {
			err = s.await("notifications/subscriptions/acknowledged")
		}
	} else if _, _, err = client.Call("resources/subscribe", Params{URI: uri}); err == nil {
		err = s.open(client.format(http.MethodGet, http.Header{}, nil))
	}
	if err == nil {
		err = s.tcp.SetDeadline(time.Time{})
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("subscribing to %s: %w", uri, err)
	}
	return s, nil
}

func (s *Stream) open(request []byte) error {
	h, err := s.send(request)
	if err != nil {
		return err
	}
	if h.status != http.StatusOK || !h.chunked {
		body, err := s.readBody(h)
		return errors.Join(fmt.Errorf("no stream, but %.200s", body), err)
	}
	s.events = bufio.NewReaderSize(httputil.NewChunkedReader(s.reader), streamBuffer)
	return nil
}

// Next waits until the URI is reported as updated, or the Stream is closed.
func (s *Stream) Next() error { return s.await("notifications/resources/updated") }

// await reads up to a message that names the method and the URI.
func (s *Stream) await(method string) error {
	for {
		line, err := s.events.ReadSlice('\n')
		if err != nil {
			return err
		}
		if !bytes.Contains(line, []byte(method)) {
			continue
		}
		if !bytes.Contains(line, s.quoted) {
			return fmt.Errorf("the message does not name %s: %s", s.quoted, line)
		}
		return nil
	}
}
