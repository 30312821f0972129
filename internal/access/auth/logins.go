package auth

import (
	"context"
	"log/slog"
	"slices"
	"time"

	authnv1 "k8s.io/api/authentication/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	certificatesclient "k8s.io/client-go/kubernetes/typed/certificates/v1"

	"github.com/mcpres/mcpres/internal/access/login"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
)

type loginRequest = certificatesv1.CertificateSigningRequest

var loginKind = kubewatch.Kind[*loginRequest]{
	Resource: certificatesv1.SchemeGroupVersion.WithResource("certificatesigningrequests"), Noun: "CertificateSigningRequest",
	Fields: "spec.signerName=" + login.Signer,
	Trim: func(request *loginRequest) *loginRequest {
		return &loginRequest{
			ObjectMeta: metav1.ObjectMeta{
				Name: request.Name, ResourceVersion: request.ResourceVersion,
				CreationTimestamp: request.CreationTimestamp, DeletionTimestamp: request.DeletionTimestamp,
			},
			Spec:   certificatesv1.CertificateSigningRequestSpec{SignerName: request.Spec.SignerName, ExpirationSeconds: request.Spec.ExpirationSeconds},
			Status: certificatesv1.CertificateSigningRequestStatus{Conditions: request.Status.Conditions},
		}
	},
}

// Logins checks the tokens of package login.
type Logins struct {
	requests certificatesclient.CertificateSigningRequestInterface
	// watched may lag, so it never decides who a caller is.
	watched kubewatch.Set[*loginRequest]
	maxAge  time.Duration
	log     *slog.Logger
}

// NewLogins returns Logins that trust a request for at most maxAge, and work until ctx ends.
func NewLogins(ctx context.Context, cluster *kubewatch.Cluster, maxAge time.Duration, log *slog.Logger) *Logins {
	return &Logins{
		requests: cluster.Clientset.CertificatesV1().CertificateSigningRequests(),
		watched:  kubewatch.Open(ctx, cluster, loginKind, ""), maxAge: maxAge, log: log,
	}
}

func (l *Logins) check(ctx context.Context, token Token) (*Caller, error) {
	request, err := l.requests.Get(ctx, login.RequestName(string(token)), metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, ErrInvalidToken
	case err != nil:
		l.log.Error("a login could not be looked up", "err", err)
		return nil, ErrUnavailable
	case !l.valid(request):
		return nil, ErrInvalidToken
	}
	user := authnv1.UserInfo{Username: request.Spec.Username, UID: request.Spec.UID, Groups: request.Spec.Groups, Extra: map[string]authnv1.ExtraValue{}}
	for key, values := range request.Spec.Extra {
		user.Extra[key] = authnv1.ExtraValue(values)
	}
	caller := newCaller(user, l.expires(request))
	caller.credential = request.Name
	return caller, nil
}

// seen reports whether the watch shows a login for the token. It asks the API server nothing.
func (l *Logins) seen(ctx context.Context, token Token) bool {
	request, err := l.watched.Get(ctx, login.RequestName(string(token)))
	return err == nil && l.valid(request)
}

func (l *Logins) valid(request *loginRequest) bool {
	return request.Spec.SignerName == login.Signer && request.DeletionTimestamp == nil && !expired(l.expires(request)) &&
		!hasCondition(request, certificatesv1.CertificateDenied, certificatesv1.CertificateFailed)
}

func (l *Logins) expires(request *loginRequest) time.Time {
	age := l.maxAge
	if asked := request.Spec.ExpirationSeconds; asked != nil {
		age = min(age, time.Duration(*asked)*time.Second)
	}
	return request.CreationTimestamp.Add(age)
}

func hasCondition(request *loginRequest, types ...certificatesv1.RequestConditionType) bool {
	return slices.ContainsFunc(request.Status.Conditions, func(condition certificatesv1.CertificateSigningRequestCondition) bool {
		return slices.Contains(types, condition.Type)
	})
}

// DenyExpired denies the requests that have expired, whenever this replica leads, until ctx ends.
// Kubernetes then removes them after an hour, and not after a day. Deleting them would take a permission on
// every signer's requests, whereas the permission to deny can be confined to ours.
func (l *Logins) DenyExpired(ctx context.Context, leads func() bool) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if !leads() {
			return
		}
		if err := l.denyExpired(ctx); err != nil && ctx.Err() == nil {
			l.log.Error("expired logins could not be denied; trying again", "err", err)
		}
	}, min(time.Minute, l.maxAge))
}

func (l *Logins) denyExpired(ctx context.Context) error {
	// One that somebody has approved can no longer be denied.
	due, err := l.watched.Select(ctx, func(request *loginRequest) bool {
		return expired(l.expires(request)) && !hasCondition(request, certificatesv1.CertificateDenied, certificatesv1.CertificateApproved)
	})
	if err != nil {
		return err
	}
	for _, request := range due {
		request = request.DeepCopy()
		request.Status.Conditions = append(request.Status.Conditions, certificatesv1.CertificateSigningRequestCondition{
			Type: certificatesv1.CertificateDenied, Status: corev1.ConditionTrue, Reason: "LoginExpired", Message: "this login to mcpres has expired",
		})
		_, err := l.requests.UpdateApproval(ctx, request.Name, request, metav1.UpdateOptions{})
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			return err
		}
	}
	return nil
}
