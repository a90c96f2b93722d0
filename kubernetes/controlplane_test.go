//go:build integration && linux

package kubernetes_test

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/flint/flint/internal/testing/proctest"
	"github.com/flint/flint/internal/testing/servers"
)

const (
	// inside is set once the tests have a network and mounts of their own. There all of 10.7.0.0/16 is this machine.
	inside    = "FLINT_TEST_NAMESPACES"
	machineIP = "10.7.0.1"
	server    = "https://" + machineIP + ":6443"
	programs  = "/mnt/bin"
)

func TestMain(m *testing.M) {
	if os.Getenv(inside) != "" {
		m.Run()
		return
	}
	os.Setenv("CGO_ENABLED", "0") // the image has no C library
	proctest.WithPrograms(func(dir string) {
		const setUp = `bin=$(../.ci/install buildah kubernetes) && exec unshare --user --map-root-user --net --mount sh -ec '
			ip link set lo up; ip address add 10.7.0.1/16 dev lo
			mount -t tmpfs mnt /mnt; mkdir /mnt/bin; mount --bind "$0" /mnt/bin; PATH=$1:$PATH; shift; exec "$@"' "$0" "$bin" "$@"`
		cmd := exec.Command("sh", append([]string{"-c", setUp, dir}, os.Args...)...)
		cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), inside+"=1"), os.Stdout, os.Stderr
		if err := cmd.Run(); err != nil {
			panic(err)
		}
	}, "../cmd/flint", "./testdata/job")
}

// plane is a real etcd, API server and controller manager.
type plane struct {
	dir       string
	apiServer *proctest.Process
	client    *http.Client
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startPlane(t *testing.T) *plane {
	p := &plane{dir: t.TempDir()}
	key := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(must(rsa.GenerateKey(rand.Reader, 2048)))})
	proctest.Must(t, os.WriteFile(p.dir+"/sa.key", key, 0o600))
	proctest.Must(t, os.WriteFile(p.dir+"/tokens.csv", []byte("admin,admin,1,system:masters\nsubmitter,submitter,2\nstranger,stranger,3\n"), 0o600))
	p.start(t, "etcd --data-dir etcd --unsafe-no-fsync --log-level error")
	p.startAPIServer(t)
	p.start(t, "kube-controller-manager --secure-port 0 --leader-elect=false --controllers garbagecollector,serviceaccount,resourcequota --kubeconfig "+p.kubeconfig(t, "admin", "default"))
	return p
}

func (p *plane) start(t *testing.T, line string) *proctest.Process {
	words := strings.Fields(line)
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir = p.dir
	return proctest.Start(t, cmd)
}

func (p *plane) certificate() string { return p.dir + "/certs/apiserver.crt" }

func (p *plane) startAPIServer(t *testing.T) {
	p.apiServer = p.start(t, fmt.Sprintf(`kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address %s --advertise-address %[1]s --endpoint-reconciler-type none
		--cert-dir certs --token-auth-file tokens.csv --service-account-key-file sa.key --service-account-signing-key-file sa.key --service-account-issuer https://localhost
		--authorization-mode RBAC --service-cluster-ip-range 10.8.0.0/24`, machineIP))
	if p.apiServer.Await("Serving securely"); p.client == nil {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(must(os.ReadFile(p.certificate())))
		p.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	}
	proctest.Eventually(t, "the API server is ready", func() bool { return p.call("GET", "/readyz", "", nil) == nil })
}

func (p *plane) kubeconfig(t *testing.T, token, namespace string) string {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	proctest.Must(t, os.WriteFile(path, fmt.Appendf(nil, `{"current-context": "c", "clusters": [{"name": "c", "cluster": {"server": %q, "certificate-authority": %q}}],
		"users": [{"name": "u", "user": {"token": %q}}], "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u", "namespace": %q}}]}`, server, p.certificate(), token, namespace), 0o600))
	return path
}

// call acts as the administrator. Its body is YAML.
func (p *plane) call(method, path, body string, answer any) error {
	request := must(http.NewRequest(method, server+path, bytes.NewReader(must(yaml.YAMLToJSON([]byte(body))))))
	if request.Header.Set("Authorization", "Bearer admin"); method == "PATCH" {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := p.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if response.StatusCode >= 300 {
		return fmt.Errorf("%s %s: %s", method, path, text)
	} else if err != nil || answer == nil {
		return err
	}
	return json.Unmarshal(text, answer)
}

// newNamespace enforces the restricted level of Pod Security, and has the shipped roles.
func (p *plane) newNamespace(t *testing.T, name string) {
	proctest.Must(t, p.call("POST", "/api/v1/namespaces", fmt.Sprintf("metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: restricted}}", name), nil))
	const binding = "kind: RoleBinding\nmetadata: {name: submitter}\nroleRef: {kind: Role, name: flint-submit}\nsubjects: [{kind: User, name: submitter}]"
	for _, manifest := range append(strings.Split(string(must(os.ReadFile(servers.InModule(t, "kubernetes/rbac.yaml")))), "\n---\n"), binding) {
		var object struct{ Kind string }
		proctest.Must(t, yaml.Unmarshal([]byte(manifest), &object))
		group := map[bool]string{true: "/api/v1", false: "/apis/rbac.authorization.k8s.io/v1"}[object.Kind == "ServiceAccount"]
		proctest.Must(t, p.call("POST", group+"/namespaces/"+name+"/"+strings.ToLower(object.Kind)+"s", manifest, nil))
	}
	proctest.Eventually(t, "the default account exists", func() bool {
		return p.call("GET", "/api/v1/namespaces/"+name+"/serviceaccounts/default", "", nil) == nil
	})
}

func (p *plane) token(namespace, account string) (string, error) {
	var answer struct{ Status struct{ Token string } }
	err := p.call("POST", "/api/v1/namespaces/"+namespace+"/serviceaccounts/"+account+"/token", "spec: {}", &answer)
	return answer.Status.Token, err
}
