package mcpserver

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/access/auth"
)

const (
	maxBody      = 1 << 20
	metadataPath = "/.well-known/oauth-protected-resource"
)

// checkOrigin keeps out the web pages that are not allowed in, and lets the others read the response.
func (h *handler) checkOrigin(c *call) error {
	if h.CheckHost && !h.hostAllowed(c.request.Host) {
		return h.refuse(c, http.StatusForbidden, access.BadOrigin, "this Host is not allowed; add it to --allowed-hosts")
	}
	origin := c.request.Header.Get("Origin")
	if origin == "" {
		return nil
	}
	if !h.originAllowed(origin) {
		return h.refuse(c, http.StatusForbidden, access.BadOrigin, "this Origin is not allowed; add it to --allowed-origins")
	}
	header := c.writer.Header()
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Access-Control-Expose-Headers", "Mcp-Session-Id, WWW-Authenticate, Retry-After")
	header.Set("Vary", "Origin")
	return nil
}

// answerPreflight answers a browser's CORS preflight, and reports whether the request was one.
func answerPreflight(c *call) bool {
	if c.request.Method != http.MethodOptions || c.request.Header.Get("Origin") == "" {
		return false
	}
	header := c.writer.Header()
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	header.Set("Access-Control-Allow-Headers",
		"Authorization, Content-Type, Last-Event-ID, Mcp-Method, Mcp-Name, Mcp-Protocol-Version, Mcp-Session-Id")
	c.writeStatus(http.StatusNoContent)
	return true
}

func (h *handler) hostAllowed(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	return isLoopback(host) || slices.ContainsFunc(h.AllowedHosts, func(allowed string) bool {
		return strings.EqualFold(allowed, host) || strings.EqualFold(allowed, hostPort)
	})
}

func (h *handler) originAllowed(origin string) bool {
	parsed, err := url.Parse(origin)
	return err == nil && isLoopback(parsed.Hostname()) || slices.ContainsFunc(h.AllowedOrigins, func(allowed string) bool {
		return strings.EqualFold(strings.TrimSuffix(allowed, "/"), origin)
	})
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// admit authenticates the call and counts it against its caller's limits.
func (h *handler) admit(c *call) error {
	caller, done, err := h.gate.Admit(c.ctx, auth.Bearer(c.request.Header), auth.Address(c.request))
	if err == nil {
		c.caller, c.releaseRequest = caller, done
	}
	return err
}

// readBody counts a large body against its caller's memory before it reads more than the start.
func (h *handler) readBody(c *call) (err error) {
	r := c.request
	if r.ContentLength >= 0 && r.ContentLength <= access.Small {
		c.body = make([]byte, r.ContentLength)
		_, err = io.ReadFull(r.Body, c.body)
		return h.explainBody(c, err)
	}
	body := http.MaxBytesReader(c.writer, r.Body, maxBody)
	if c.body, err = io.ReadAll(io.LimitReader(body, access.Small+1)); err != nil || len(c.body) <= access.Small {
		return h.explainBody(c, err)
	}
	size := maxBody
	if r.ContentLength > 0 {
		size = int(min(r.ContentLength, maxBody))
	}
	release, err := h.gate.HoldBytes(c.ctx, c.caller, access.Body, size)
	if err != nil {
		return err
	}
	c.releaseBody = release
	c.body, err = io.ReadAll(io.MultiReader(bytes.NewReader(c.body), body))
	return h.explainBody(c, err)
}

// explainBody turns the error of reading a body, if there is one, into a refusal.
func (h *handler) explainBody(c *call, err error) error {
	if err == nil {
		return nil
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return h.refuse(c, http.StatusRequestEntityTooLarge, access.TooLarge, fmt.Sprintf("the request body is over the limit of %d bytes", maxBody))
	}
	return h.refuse(c, http.StatusBadRequest, access.Invalid, "the request body did not arrive")
}

func isJSON(contentType string) bool {
	mediaType, _, _ := strings.Cut(contentType, ";")
	return strings.EqualFold(strings.TrimSpace(mediaType), "application/json")
}

// challenge returns the WWW-Authenticate header of a 401.
func (h *handler) challenge(r *http.Request) string {
	challenge := `Bearer realm="mcpres"`
	if auth.Bearer(r.Header) != "" {
		challenge += `, error="invalid_token"`
	}
	if oauth := h.OAuth; oauth != nil {
		metadata := url.URL{Scheme: oauth.PublicURL.Scheme, Host: oauth.PublicURL.Host, Path: metadataPath + oauth.PublicURL.Path}
		challenge += fmt.Sprintf(", resource_metadata=%q", metadata.String())
		if len(oauth.Scopes) > 0 {
			challenge += fmt.Sprintf(", scope=%q", strings.Join(oauth.Scopes, " "))
		}
	}
	return challenge
}

// serveMetadata serves RFC 9728's protected resource metadata, which is public.
func (h *handler) serveMetadata(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Access-Control-Allow-Origin", "*")
	_ = json.NewEncoder(w).Encode(struct {
		Resource string   `json:"resource"`
		Name     string   `json:"resource_name"`
		Servers  []string `json:"authorization_servers"`
		Methods  []string `json:"bearer_methods_supported"`
		Scopes   []string `json:"scopes_supported,omitempty"`
	}{h.OAuth.PublicURL.String(), "mcpres", []string{h.OAuth.Issuer}, []string{"header"}, h.OAuth.Scopes})
}
