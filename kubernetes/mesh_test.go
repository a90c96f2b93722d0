//go:build integration && linux

package kubernetes_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	core "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/flint/flint/internal/testing/proctest"
)

const (
	sidecar = "a-proxy"
	// restricted is the security context that the tests' namespaces demand of a container.
	restricted = "{allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}"
)

// injectSidecars has the API server put a proxy first in each new pod of the namespace, by a webhook, as a service mesh does.
func (s *space) injectSidecars() {
	encode := base64.StdEncoding.EncodeToString
	patch := must(yaml.YAMLToJSON(fmt.Appendf(nil, "[{op: add, path: /spec/containers/0, value: {name: %s, image: mesh, securityContext: %s}}]", sidecar, restricted)))
	webhook := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review struct{ Request struct{ UID string } }
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			s.Error(err)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview",
			"response": {"uid": %q, "allowed": true, "patchType": "JSONPatch", "patch": %q}}`, review.Request.UID, encode(patch))
	}))
	s.Cleanup(webhook.Close)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw})
	proctest.Must(s, s.call("POST", "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations", fmt.Sprintf(`{metadata: {name: mesh}, webhooks: [{
		name: inject.mesh.test, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: %q, caBundle: %q},
		namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}},
		rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}]}`, webhook.URL, encode(certificate), s.name), nil))
	proctest.Eventually(s, "the webhook is in force", func() bool {
		var pod core.Pod
		trial := "{metadata: {name: trial}, spec: {containers: [{name: own, image: i, securityContext: " + restricted + "}]}}"
		proctest.Must(s, s.call("POST", s.path("pods?dryRun=All"), trial, &pod))
		return len(pod.Spec.Containers) == 2
	})
}

func serviceMesh(s *space) {
	s.injectSidecars()
	// With one failure allowed, the job would end if a task were blamed for the drain.
	p := s.submit("-c spark.task.maxFailures=1 JOB GATE")
	id, pod := p.Await(`submitted (\S+);`), s.atGate(2)[0]
	if pod.Spec.Containers[0].Name != sidecar {
		s.Fatalf("got %v", pod.Spec.Containers)
	}
	follower := s.as("submitter", "logs --follow "+id+" "+pod.Labels["flint-executor"])
	follower.Await("reducing")
	proctest.Must(s, s.call("POST", s.path("pods/"+pod.Name+"/eviction"), "{apiVersion: policy/v1, kind: Eviction, metadata: {name: "+pod.Name+"}}", nil))
	p.Await("EvictionByEvictionAPI")
	follower.Ends(0)
	s.as("submitter", "logs "+id).Ends(0, "started app-")
	if s.right(p, "started app-"); strings.Contains(p.Output(), "not Flint's log") {
		s.Errorf("the proxy's log was shown:\n%s", p.Output())
	}
}
