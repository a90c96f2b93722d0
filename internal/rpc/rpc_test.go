package rpc

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// pair returns the credentials of two processes that read the same secret from a file.
func pair() (server, client *Credentials) {
	secret := NewSecret()
	return must(NewCredentials(secret)), must(NewCredentials(must(ParseSecret(secret.Reveal() + "\r\n"))))
}

// intruders returns clients that accept any server, so that only the server can refuse them.
func intruders(server *Credentials) map[string]*tls.Config {
	own := must(NewCredentials(NewSecret())).certificate
	copied := tls.Certificate{Certificate: server.certificate.Certificate, PrivateKey: own.PrivateKey}
	return map[string]*tls.Config{
		"no certificate":                {InsecureSkipVerify: true},
		"another secret":                {InsecureSkipVerify: true, Certificates: []tls.Certificate{own}},
		"a certificate without its key": {InsecureSkipVerify: true, Certificates: []tls.Certificate{copied}},
	}
}

func TestGRPCAdmitsOnlyTheSecretAndTheVersion(t *testing.T) {
	own, client := pair()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	address, server := listener.Addr().String(), own.NewServer()
	healthpb.RegisterHealthServer(server, health.NewServer())
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	// call returns the errors of a single call and of a stream.
	call := func(conn *grpc.ClientConn) [2]error {
		defer conn.Close()
		service, request := healthpb.NewHealthClient(conn), new(healthpb.HealthCheckRequest)
		_, single := service.Check(t.Context(), request)
		stream, err := service.Watch(t.Context(), request)
		if err == nil {
			_, err = stream.Recv()
		}
		return [2]error{Plain(t.Context(), single), Plain(t.Context(), err)}
	}
	if errs := call(must(client.Dial(address))); errs != [2]error{} {
		t.Errorf("with the secret: %v", errs)
	}
	for _, err := range call(must(client.dial(address, "99"))) {
		if err == nil || !strings.Contains(err.Error(), `version "99"`) {
			t.Errorf("with another version: %v", err)
		}
	}
	for _, err := range call(must(must(NewCredentials(NewSecret())).Dial(address))) {
		if !errors.Is(err, ErrWrongSecret) {
			t.Errorf("with another secret: %v", err)
		}
	}
	for name, config := range intruders(own) {
		conn := must(grpc.NewClient(address, grpc.WithNoProxy(),
			grpc.WithTransportCredentials(credentials.NewTLS(config)), grpc.WithPerRPCCredentials(spokenVersion(Version))))
		if errs := call(conn); errs[0] == nil || errs[1] == nil {
			t.Errorf("with %s: %v", name, errs)
		}
	}
	if errs := call(must(grpc.NewClient(address, grpc.WithNoProxy(), grpc.WithTransportCredentials(insecure.NewCredentials())))); errs[0] == nil {
		t.Error("a client without TLS was served")
	}
}

func TestHTTPAdmitsOnlyTheSecret(t *testing.T) {
	own, client := pair()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer own.ServeHTTP(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "block") })).Close()
	get := func(client *http.Client) (string, error) {
		defer client.CloseIdleConnections()
		response, err := client.Get("http://" + listener.Addr().String())
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return string(body), err
	}
	if body, err := get(client.HTTPClient()); body != "block" {
		t.Errorf("with the secret: %q, %v", body, err)
	}
	if _, err := get(must(NewCredentials(NewSecret())).HTTPClient()); !errors.Is(err, ErrWrongSecret) {
		t.Errorf("with another secret: %v", err)
	}
	for name, config := range intruders(own) {
		if body, err := get(&http.Client{Transport: &http.Transport{DialContext: (&tls.Dialer{Config: config}).DialContext}}); err == nil {
			t.Errorf("with %s: got %q", name, body)
		}
	}
	if body, _ := get(&http.Client{Transport: new(http.Transport)}); body == "block" {
		t.Error("a client without TLS was served")
	}
}

func TestASecretIsNeverPrinted(t *testing.T) {
	secret := NewSecret()
	holder := struct{ hidden Secret }{secret}
	if text := fmt.Sprintf("%v %+v %#v %v %+v %#v", secret, secret, secret, holder, holder, holder); strings.Contains(text, secret.Reveal()) {
		t.Errorf("printed %s", text)
	}
	if _, err := ParseSecret("hunter2"); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a short secret gave %v", err)
	}
}

// BenchmarkBlockTransfer shows what TLS costs on loopback.
func BenchmarkBlockTransfer(b *testing.B) {
	const writes, size = 64, 256 << 10
	own, client := pair()
	block := make([]byte, size)
	handler := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for range writes {
			_, _ = w.Write(block)
		}
	})
	secure, plain := must(net.Listen("tcp", "127.0.0.1:0")), must(net.Listen("tcp", "127.0.0.1:0"))
	defer own.ServeHTTP(secure, handler).Close()
	plainServer := &http.Server{Handler: handler}
	go func() { _ = plainServer.Serve(plain) }()
	defer plainServer.Close()
	measure := func(client *http.Client, server net.Listener) func(*testing.B) {
		return func(b *testing.B) {
			defer client.CloseIdleConnections()
			b.SetBytes(writes * size)
			buffer := make([]byte, size)
			for b.Loop() {
				response, err := client.Get("http://" + server.Addr().String())
				if err != nil {
					b.Fatal(err)
				}
				must(io.CopyBuffer(struct{ io.Writer }{io.Discard}, response.Body, buffer))
				response.Body.Close()
			}
		}
	}
	b.Run("tls", measure(client.HTTPClient(), secure))
	b.Run("plain", measure(&http.Client{Transport: new(http.Transport)}, plain))
}
