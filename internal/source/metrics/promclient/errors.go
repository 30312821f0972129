package promclient

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"regexp"
	"strings"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
)

// The failures that depend on how much a query reads.
var (
	ErrTimeout  = unavailable("Prometheus did not answer in time")
	ErrTooLarge = failure.Errorf(failure.ReasonTooLarge, "Prometheus' response is over the limit of %d MiB", MaxResponse>>20)
	ErrTooMuch  = failure.Errorf(failure.ReasonTooLarge, "the query reads more samples or series than Prometheus allows")
)

var (
	errRedirect       = unavailable("Prometheus answered with a redirect, which mcpres does not follow; an admin can set --prometheus-url to its target")
	errCredentialFile = unavailable("mcpres cannot read its credential for Prometheus; an admin can check the file or Secret")
	errPartial        = unavailable("Prometheus could read only a part of its data; try again")
	errLabelName      = failure.Errorf(failure.ReasonRefused, "a query can match only labels whose names have letters, digits, '_', '-' and '.'")

	tooMuch    = regexp.MustCompile(`too many samples|exceed|hit the .*limit|limit (hit|reached)`)
	ambiguous  = regexp.MustCompile(`many-to-many|many-to-one|duplicate (time )?series|multiple matches`)
	sameLabels = regexp.MustCompile(`same labelset|duplicate output`)
	// The API client gives a status only as text.
	httpStatus = regexp.MustCompile(`^(?:client|server) error: (\d{3})$`)
)

func unavailable(message string) error {
	return failure.Errorf(v1alpha1.ReasonSourceUnavailable, "%s", message)
}

// explain says why a request failed, without the text of err.
func explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if own, ok := errors.AsType[*failure.Error](err); ok {
		return own
	}
	if answer, ok := errors.AsType[*v1.Error](err); ok {
		return explainAnswer(answer)
	}
	switch {
	case ctx.Err() != nil:
		return ErrTimeout
	case is[*http.MaxBytesError](err):
		return ErrTooLarge
	case is[*tls.CertificateVerificationError](err):
		return unavailable("Prometheus' certificate is not trusted; an admin can check --prometheus-ca-file")
	case is[*net.DNSError](err):
		return unavailable("Prometheus' host name does not resolve; an admin can check --prometheus-url")
	case is[net.Error](err):
		return unavailable("Prometheus cannot be reached")
	}
	return unavailable("Prometheus' response cannot be read")
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func explainAnswer(answer *v1.Error) error {
	if status := httpStatus.FindStringSubmatch(answer.Msg); status != nil {
		switch code := status[1]; {
		case code == "401" || code == "403":
			return unavailable("Prometheus refused mcpres (HTTP " + code + "); an admin can check its credentials and headers")
		case code == "404":
			return unavailable("there is no Prometheus API at the URL (HTTP 404); an admin can check --prometheus-url")
		case strings.Contains(answer.Detail, `"timeout"`):
			return ErrTimeout
		default:
			return unavailable("Prometheus answered with HTTP " + code)
		}
	}
	switch {
	case answer.Type == v1.ErrBadResponse:
		return unavailable("the response is not from a Prometheus API; an admin can check --prometheus-url")
	case answer.Type == v1.ErrTimeout || answer.Type == v1.ErrCanceled:
		return ErrTimeout
	case answer.Type == v1.ErrBadData:
		return failure.Errorf(failure.ReasonRefused, "Prometheus rejected the query; its version may lack a function or syntax that the query uses")
	case ambiguous.MatchString(answer.Msg):
		return failure.Errorf(failure.ReasonRefused, "an operator matches several series on one side; aggregate both sides by the same labels, or use group_left")
	case sameLabels.MatchString(answer.Msg):
		return failure.Errorf(failure.ReasonRefused, "several series have the same labels once their names are dropped; select one metric at a time")
	case tooMuch.MatchString(answer.Msg):
		return ErrTooMuch
	}
	return failure.Errorf(failure.ReasonRefused, "Prometheus could not evaluate the query")
}
