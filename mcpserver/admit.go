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
	"github.com/mcpres/mcpres/internal/auth"
)

const (
	maxBody      = 1 << 20
	metadataPath = "/.well-known/oauth-protected-resource"
)

// screen keeps out web pages that are not allowed in, and answers the preflight of those that are.
func (h *handler) screen(c *call) bool {
	r, header := c.request, c.response.Header()
	c.caller = access.Stranger(auth.Address(r))
	if h.CheckHost && !h.hostAllowed(r.Host) {
		return c.refuse(0, access.BadOrigin, "this Host is not allowed; add it to --allowed-hosts")
	}
	origin := r.Header.Get("Origin")
	if origin == "" {
		return true
	}
	if !h.originAllowed(origin) {
		return c.refuse(0, access.BadOrigin, "this Origin is not allowed; add it to --allowed-origins")
	}
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Access-Control-Expose-Headers", "Mcp-Session-Id, WWW-Authenticate, Retry-After")
	header.Set("Vary", "Origin")
	if r.Method != http.MethodOptions {
		return true
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	header.Set("Access-Control-Allow-Headers",
		"Authorization, Content-Type, Last-Event-ID, Mcp-Method, Mcp-Name, Mcp-Protocol-Version, Mcp-Session-Id")
	c.response.WriteHeader(http.StatusNoContent)
	return false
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

// admit authenticates the request and only then reads its body.
func (h *handler) admit(c *call) bool {
	r := c.request
	caller, done, err := h.gate.Admit(c.ctx, auth.Bearer(r.Header), auth.Address(r))
	if err != nil {
		return c.fail(err)
	}
	c.caller, c.answered = caller, done

	switch r.Method {
	case http.MethodPost:
	case http.MethodGet, http.MethodDelete:
		return true
	default:
		c.response.Header().Set("Allow", "GET, POST, DELETE")
		return c.refuse(http.StatusMethodNotAllowed, access.Invalid, "the method must be GET, POST or DELETE")
	}
	return c.readBody()
}

// readBody takes room for a large body before it reads more than the start.
func (c *call) readBody() bool {
	r := c.request
	body := http.MaxBytesReader(c.response.ResponseWriter, r.Body, maxBody)
	var err error
	if c.body, err = io.ReadAll(io.LimitReader(body, access.Small+1)); err == nil && len(c.body) > access.Small {
		size := maxBody
		if r.ContentLength > 0 {
			size = int(min(r.ContentLength, maxBody))
		}
		if err := c.holdBytes(access.Body, size); err != nil {
			return c.fail(err)
		}
		c.body, err = io.ReadAll(io.MultiReader(bytes.NewReader(c.body), body))
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return c.refuse(http.StatusRequestEntityTooLarge, access.TooLarge, fmt.Sprintf("the request body is over the limit of %d bytes", maxBody))
	} else if err != nil {
		return c.refuse(http.StatusBadRequest, access.Invalid, "the request body did not arrive")
	}
	return true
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
