// Package login is what the CLI and the operator agree on about logins with a kubeconfig.
//
// A login is a random token, and a CertificateSigningRequest that is named after the token's digest. The
// API server writes the creator's name and groups into every such request, and lets nobody change them.
// So whoever shows the token is the creator, and the kubeconfig's own credential never reaches mcpres.
// Nothing is ever signed.
package login

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509/pkix"
	"encoding/hex"
	"strings"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"
)

const (
	// Signer marks a request as a login. No controller signs for it.
	Signer = "mcpres.dev/login"
	// MaxAge is the longest that any login is trusted.
	MaxAge = time.Hour

	tokenPrefix = "mcpres-login." //nolint:gosec // Only the start of every token.
)

// New returns a token, and the request to create for it. The API server takes no lifetime under ten minutes.
func New(lifetime time.Duration) (token string, request *certificatesv1.CertificateSigningRequest, err error) {
	// The API server insists on a well-formed request. Its key is thrown away.
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", nil, err
	}
	encoded, err := certutil.MakeCSR(key, &pkix.Name{CommonName: "a login to mcpres; do not approve"}, nil, nil)
	if err != nil {
		return "", nil, err
	}
	token = tokenPrefix + rand.Text()
	return token, &certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{Name: RequestName(token)},
		Spec: certificatesv1.CertificateSigningRequestSpec{
			SignerName: Signer, Request: encoded, Usages: []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature},
			ExpirationSeconds: new(int32(lifetime.Seconds())),
		},
	}, nil
}

// IsToken reports whether a bearer token has the form of a login's.
func IsToken(token string) bool { return strings.HasPrefix(token, tokenPrefix) }

// RequestName names a token's request. The name does not give the token away.
func RequestName(token string) string {
	digest := sha256.Sum256([]byte(token))
	return "mcpres-login-" + hex.EncodeToString(digest[:])
}
