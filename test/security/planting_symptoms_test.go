package security_test

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/mcpres/mcpres/test/internal/harness"
)

// plantSymptoms has a Ready pod fail, with canaries in its errors and wherever a host could stand.
func plantSymptoms(p *plot) {
	value := p.plant("a caller's Secret")
	p.Secret("caller", "password", value, "STORE_URL", "http://"+p.plant("a host in a Secret"))
	p.ConfigMap("caller", "proxy.conf", "proxy_pass http://app:"+p.plant("a password in a file's URL")+"@rates;\nserver "+value+":80;\n")
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: p.Name, Name: "caller"}}
	harness.Check(p.t, yaml.UnmarshalStrict(fmt.Appendf(nil, `{containers: [{name: app, image: app, envFrom: [{secretRef: {name: caller}}, {configMapRef: {name: caller}}],
  env: [{name: DB_URL, value: "postgres://app:%s@db/%s"}, {name: COPY_HOST, value: %s}, {name: DB_PASSWORD, value: "%s:80"}]}]}`,
		p.plant("a password in an env URL"), p.plant("a path in an env URL"), value, p.plant("a password like a host")), &pod.Spec))
	running, err := harness.Cluster.Kubelet.RunPod(p.t.Context(), pod)
	harness.Check(p.t, err)
	for range 10 {
		running.Container("app").Log(fmt.Sprintf(`level=error status=500 error="%s refused %s"`, p.control, value))
	}
	p.serves("symptoms", "source: {symptoms: {}}")
}
