package operator

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	certutil "k8s.io/client-go/util/cert"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/access/optin"
	"github.com/mcpres/mcpres/internal/resource/registry"
)

// publishEvery is how soon the published certificates follow a rotation. The kubelet takes about as long.
const publishEvery = 30 * time.Second

// newOptIns returns nil without self-service.
func (o *operator) newOptIns() *optin.Namespaces {
	if o.SelfServiceAccount == "" {
		return nil
	}
	role := o.SelfServiceRoles[0]
	return &optin.Namespaces{
		Role: role, Account: o.selfServiceAccount,
		Bindings: o.newInformer(optin.ListWatch(o.cluster.Clientset, role), &rbacv1.RoleBinding{}, 0, nil),
	}
}

// watchOptIns starts the watch, and returns once it is known who has opted in. Otherwise every start
// would for a moment report their McpResources as not served.
func (o *operator) watchOptIns(running context.Context) bool {
	if o.optIns == nil {
		return true
	}
	go o.optIns.Bindings.RunWithContext(running)
	return toolscache.WaitForCacheSync(running.Done(), o.optIns.Bindings.HasSynced)
}

// selfService returns nil without self-service.
func (o *operator) selfService() *registry.SelfService {
	if o.optIns == nil {
		return nil
	}
	account := o.selfServiceAccount
	return &registry.SelfService{
		OptedIn: o.optIns.Has,
		Offer:   v1alpha1.OptIn{ClusterRoles: o.SelfServiceRoles, ServiceAccountNamespace: account.Namespace, ServiceAccountName: account.Name},
	}
}

// publishCA keeps the certificates that verify the endpoint in a ConfigMap, until ctx ends. The CLI's
// users may read that, but not the Secret, which holds the key too.
func (o *operator) publishCA(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := o.writeCA(ctx); err != nil && ctx.Err() == nil {
			o.log.Error("the CA could not be published, so the CLI may need --ca-file; trying again", "err", err)
		}
	}, publishEvery)
}

func (o *operator) writeCA(ctx context.Context) error {
	// The files are parsed, so that a key which shares one with a certificate stays behind.
	certificates, err := certutil.CertsFromFile(o.TLSCertFile)
	if err != nil {
		return err
	}
	var authorities []*x509.Certificate
	if o.TLSCAFile != "" {
		authorities, _ = certutil.CertsFromFile(o.TLSCAFile) // Without them, the certificate itself is trusted.
	}
	bundle, err := certutil.EncodeCertificates(append(authorities, certificates...)...)
	if err != nil {
		return err
	}
	patch, err := json.Marshal(corev1.ConfigMap{Data: map[string]string{"ca.crt": string(bundle)}})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, publishEvery)
	defer cancel()
	_, err = o.cluster.Clientset.CoreV1().ConfigMaps(o.caConfigMap.Namespace).Patch(ctx, o.caConfigMap.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	return err
}
