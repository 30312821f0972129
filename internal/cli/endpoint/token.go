package endpoint

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	defaultAudience = "mcpres"
	tokenLifetime   = 15 * time.Minute
)

// tokens supplies the caller's bearer token.
type tokens interface {
	// get returns the current token, or "" for none. It avoids the rejected one if it can.
	get(ctx context.Context, rejected string) (string, error)
	// advice says what to do when the endpoint accepts none of these tokens.
	advice() string
}

type noTokens struct{}

func (noTokens) get(context.Context, string) (string, error) { return "", nil }

func (noTokens) advice() string {
	return "it needs a token\nPass --service-account NAMESPACE/NAME or --token-file FILE."
}

// tokenFile is read for each request, so that it may be rotated.
type tokenFile string

func (f tokenFile) get(context.Context, string) (string, error) {
	data, err := os.ReadFile(string(f))
	if err != nil {
		return "", refusef("--token-file: %v", err)
	}
	token := strings.TrimSpace(decodeText(data))
	if token == "" {
		// Not a refusal: a file is empty for a moment while a shell rewrites it.
		return "", fmt.Errorf("--token-file: %s is empty", f)
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", refusef("--token-file: %s must hold one token and nothing else", f)
	}
	return token, nil
}

func (f tokenFile) advice() string {
	return fmt.Sprintf("the token in %s has expired or is for another audience\n"+
		"Write a new one: kubectl create token ACCOUNT -n NAMESPACE --audience %s", f, defaultAudience)
}

// decodeText drops a byte order mark, and reads the UTF-16 that PowerShell's > writes.
func decodeText(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(text)
}

// tokens chooses whose tokens to mint, and for which audience. With --url there is no install.
func (c *cluster) tokens(o Options, install *install) (tokens, error) {
	var account types.NamespacedName
	var grant string
	switch {
	case o.ServiceAccount != "":
		var err error
		if account, err = c.parseName("--service-account", o.ServiceAccount); err != nil {
			return nil, err
		}
		grant = fmt.Sprintf("An admin can allow it:\n"+
			"  kubectl create role mint-%[2]s -n %[1]s --verb create --resource serviceaccounts/token --resource-name %[2]s\n"+
			"  kubectl create rolebinding mint-%[2]s -n %[1]s --role mint-%[2]s --user USER", account.Namespace, account.Name)
	case install.Annotations[accountAnnotation] != "":
		account = types.NamespacedName{Namespace: install.Namespace, Name: install.Annotations[accountAnnotation]}
		grant = askForAccess(install.Namespace, install.Name)
	default:
		return noTokens{}, nil
	}

	audience := cmp.Or(o.Audience, defaultAudience)
	if install != nil && o.Audience == "" {
		audience = cmp.Or(install.Annotations[audienceAnnotation], defaultAudience)
		// Anyone can label a Service. If it named the API server's audience, its pods would be sent
		// a working credential of another namespace.
		if audience != defaultAudience && account.Namespace != install.Namespace {
			return nil, fmt.Errorf("the Service %s asks for a token of %s with the audience %q\nIf that is right, confirm it: --audience %[3]q",
				install, account, audience)
		}
	}
	return &minted{client: c.client.CoreV1(), account: account, audience: audience, grant: grant, now: time.Now}, nil
}

// minted are short-lived tokens of a ServiceAccount.
type minted struct {
	client   corev1client.ServiceAccountsGetter
	account  types.NamespacedName
	audience string
	// grant says how to get the right to mint.
	grant string
	now   func() time.Time

	mu      sync.Mutex
	token   string
	renewAt time.Time
}

func (m *minted) get(ctx context.Context, rejected string) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	// The wall clock, because the monotonic one stops while a laptop sleeps.
	now := m.now().Round(0)
	if m.token != "" && m.token != rejected && now.Before(m.renewAt) {
		return m.token, nil
	}

	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	reply, err := m.client.ServiceAccounts(m.account.Namespace).CreateToken(ctx, m.account.Name,
		&authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
			Audiences:         []string{m.audience},
			ExpirationSeconds: new(int64(tokenLifetime.Seconds())),
		}}, metav1.CreateOptions{})
	switch {
	case apierrors.IsForbidden(err):
		return "", refusef("you may not mint a token for the ServiceAccount %s\n%s", m.account, m.grant)
	case apierrors.IsNotFound(err):
		return "", refusef("there is no ServiceAccount %s\nSee which there are: kubectl get serviceaccounts -n %s", m.account, m.account.Namespace)
	case err != nil:
		return "", fmt.Errorf("minting a token for %s: %w", m.account, err)
	}
	m.token, m.renewAt = reply.Status.Token, now.Add(tokenLifetime/2)
	return m.token, nil
}

func (m *minted) advice() string {
	return fmt.Sprintf("it does not accept a new token of %s with the audience %q\n"+
		"Pass the operator's audience with --audience, and check that --context names its cluster.", m.account, m.audience)
}
