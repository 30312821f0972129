package httpsource

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/source"
)

// Some servers name a charset for images too.
var textual = regexp.MustCompile(`^text/|[/+-](json|xml|yaml|javascript|csv|toml)$`)

// checkStatus never looks at the body or the status line's text, which the server wrote.
func (s *endpoint) checkStatus(code int, header http.Header) error {
	answered := strings.TrimSpace(fmt.Sprintf("%s answered %d %s", s.address.host, code, http.StatusText(code)))
	switch {
	case code/100 == 2:
		return nil
	case code == http.StatusNotFound || code == http.StatusGone:
		return failure.Errorf(v1alpha1.ReasonSourceNotFound, "%s", answered)
	case code/100 == 3:
		return failure.Errorf(failure.ReasonRefused, "%s, and redirects are not followed; set http.url to the final address", answered)
	// GitHub answers 403 to a good credential that is over its rate limit.
	case code == http.StatusForbidden && (header.Get("X-Ratelimit-Remaining") == "0" || header.Get("Retry-After") != ""):
		return failure.Errorf(v1alpha1.ReasonSourceUnavailable, "%s, because its rate limit is used up; try again later, or raise http.ttl", answered)
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return failure.Errorf(failure.ReasonRefused, "%s; check the credential in http.auth", answered)
	case code == http.StatusRequestTimeout || code == http.StatusTooManyRequests || code/100 == 5:
		return failure.Errorf(v1alpha1.ReasonSourceUnavailable, "%s; try again later", answered)
	}
	return failure.Errorf(failure.ReasonRefused, "%s", answered)
}

// readBody returns the body, as UTF-8 where it is text, with its media type.
func readBody(response *http.Response, limit int) (source.Content, error) {
	// The transport removes the header along with a gzip layer. What is still packed cannot be redacted.
	for _, coding := range response.Header.Values("Content-Encoding") {
		if coding != "" && !strings.EqualFold(coding, "identity") {
			return source.Content{}, failure.Errorf(failure.ReasonRefused, "the reply has a Content-Encoding other than gzip, which was not asked for")
		}
	}
	if response.ContentLength > int64(limit) {
		return source.Content{}, failure.Errorf(failure.ReasonTooLarge, "the reply is %d bytes, over the limit of %d bytes; ask for less or raise maxSize", response.ContentLength, limit)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(limit)+1))
	if err != nil {
		return source.Content{}, err
	}
	if len(body) > limit {
		return source.Content{}, failure.Errorf(failure.ReasonTooLarge, "the reply is over the limit of %d bytes; ask for less or raise maxSize", limit)
	}

	// A malformed header gives no type, and the content is then sniffed.
	mediaType, parameters, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if charset, unknown := htmlindex.Get(parameters["charset"]); unknown == nil && charset != unicode.UTF8 && textual.MatchString(mediaType) {
		body, _, err = transform.Bytes(unicode.BOMOverride(charset.NewDecoder()), body)
	}
	const maxType = 255
	if !strings.Contains(mediaType, "/") || len(mediaType) > maxType || mediaType == "application/octet-stream" {
		mediaType = ""
	}
	return source.Content{Data: string(body), MIMEType: mediaType}, err
}

// explain words a failed exchange. net/http's own errors may quote the URL and the server's bytes.
func (s *endpoint) explain(ctx context.Context, err error) error {
	if known, ok := errors.AsType[*failure.Error](err); ok {
		return known
	}
	host := s.address.host
	if errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
		return failure.Errorf(v1alpha1.ReasonSourceUnavailable, "%s did not answer within the timeout of %v; try again, or raise http.timeout", host, s.timeout)
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return failure.Errorf(failure.ReasonRefused, "the TLS certificate of %s is expired, for another name or from an unknown authority; check it, or set http.ca", host)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return failure.Errorf(failure.ReasonRefused, "%s does not speak TLS on that port; check the scheme and port in http.url", host)
	}
	return failure.Errorf(v1alpha1.ReasonSourceUnavailable, "%s closed the connection or sent a malformed reply; try again", host)
}
