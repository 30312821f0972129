package operator

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"

	certutil "k8s.io/client-go/util/cert"

	"github.com/mcpres/mcpres/internal/access/auth"
	"github.com/mcpres/mcpres/internal/notify/peer"
)

// peerOptions says how to reach the other replicas. They all serve the same certificate, so a replica
// that cannot verify its own cannot verify theirs, and says so. It serves all the same: its callers are
// better off with late notifications than with none of the replicas ready.
func (o *operator) peerOptions() peer.Options {
	options := peer.Options{Service: o.peerService, Replica: o.Replica}
	if o.TLSCertFile == "" || o.PeerService == "" {
		return options
	}
	options.CAFile = o.TLSCAFile
	if options.CAFile == "" {
		options.CAFile, options.SystemRoots = o.TLSCertFile, true
	}
	if err := verifyOwnCertificate(o.TLSCertFile, options); err != nil {
		o.log.Error("this replica cannot verify the others, so legacy sessions will fail and notifications come late; "+
			`put the CA into --tls-ca-file (the TLS Secret's ca.crt), or leave that flag out (tls.caKey: "") to trust the certificate itself`, "err", err)
	}
	return options
}

func verifyOwnCertificate(certFile string, options peer.Options) error {
	chain, err := certutil.CertsFromFile(certFile)
	if err != nil {
		return err
	}
	config, err := options.TLSConfig()
	if err != nil {
		return err
	}
	intermediates := x509.NewCertPool()
	for _, certificate := range chain[1:] {
		intermediates.AddCert(certificate)
	}
	if _, err := chain[0].Verify(x509.VerifyOptions{DNSName: config.ServerName, Roots: config.RootCAs, Intermediates: intermediates}); err != nil {
		return fmt.Errorf("%s: %w", certFile, err)
	}
	return nil
}

// callerName returns what tells a replica who sent a request. An invalid token has the name "".
func callerName(tokens auth.Authenticator) func(*http.Request) (string, error) {
	return func(r *http.Request) (string, error) {
		switch caller, err := tokens.Authenticate(r.Context(), auth.Bearer(r.Header), auth.Address(r)); {
		case err == nil:
			return caller.Name, nil
		case errors.Is(err, auth.ErrUnavailable):
			return "", err
		}
		return "", nil
	}
}
