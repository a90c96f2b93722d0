package faultproxy

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/flint/flint/internal/testing/proctest"
)

const s3aPrefix = "spark.hadoop.fs.s3a."

// Op is one of S3's operations.
type Op string

// The operations that Flint uses.
const (
	Head        Op = "HeadObject"
	Get         Op = "GetObject"
	Put         Op = "PutObject"
	Delete      Op = "DeleteObject"
	List        Op = "ListObjectsV2"
	BeginUpload Op = "CreateMultipartUpload"
	UploadPart  Op = "UploadPart"
	Complete    Op = "CompleteMultipartUpload"
	AbortUpload Op = "AbortMultipartUpload"
	ListUploads Op = "ListMultipartUploads"
)

// Fault is what happens to one request. One that does not apply to the request's operation is None.
type Fault int

// The faults.
const (
	None Fault = iota

	// These do not reach the store.

	SlowDown
	InternalError
	Reset        // the connection closes
	Freeze       // nothing is answered, until the client gives up
	ErrorIn200   // a Complete or a List has the status 200, and an error for its body
	EmptyIn200   // a Complete or a List has the status 200, and only spaces for its body
	EmptyPage    // a List has no key, and says that it goes on
	Conflict     // a conditional Put is told to try again
	NoSuchUpload // a Complete is told that its upload is gone, as some stores say to a repeat

	// These do.

	ShortPage   // a List has one entry at most
	LoseAnswer  // the connection closes after the store has answered
	CutBody     // the connection closes half way through the answer's body
	FreezeBody  // the answer stops half way through its body, until the client gives up
	DamageBody  // a Put or an UploadPart arrives with one bit changed
	IgnoreRange // a Get is answered with the whole object
	IgnoreSSE   // the headers that ask for encryption are dropped
)

// Request is what a client has asked.
type Request struct {
	Op     Op
	Key    string
	Query  url.Values
	Header http.Header
	Size   int // of the body
}

// S3 is a proxy before a store that is addressed by path. It holds whole bodies in memory.
type S3 struct {
	settings map[string]string
	target   *url.URL
	keys     aws.Credentials
	client   *http.Client

	mu       sync.Mutex
	choose   func(Request) Fault
	requests []Request
}

// NewS3 starts a proxy for the store that Flint's settings lead to. It signs each request anew with their keys,
// so it does not check a client's credentials.
func NewS3(t testing.TB, settings map[string]string) *S3 {
	t.Helper()
	target, err := url.Parse(settings[s3aPrefix+"endpoint"])
	proctest.Must(t, err)
	p := &S3{
		settings: maps.Clone(settings),
		target:   target,
		keys:     aws.Credentials{AccessKeyID: settings[s3aPrefix+"access.key"], SecretAccessKey: settings[s3aPrefix+"secret.key"]},
		client:   &http.Client{Transport: &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 32}},
	}
	server := httptest.NewServer(http.HandlerFunc(p.serve))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		p.client.CloseIdleConnections()
	})
	p.settings[s3aPrefix+"endpoint"] = server.URL
	return p
}

// Settings returns a copy of the store's settings that leads to the proxy.
func (p *S3) Settings() map[string]string { return maps.Clone(p.settings) }

// Inject has choose pick the fault of each later request, one call at a time. nil ends the faults.
func (p *S3) Inject(choose func(Request) Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.choose = choose
}

// Script returns a choice for Inject that gives the next requests of one operation these faults, in turn.
func Script(op Op, faults ...Fault) func(Request) Fault {
	return func(r Request) Fault {
		if r.Op != op || len(faults) == 0 {
			return None
		}
		next := faults[0]
		faults = faults[1:]
		return next
	}
}

// Requests returns all the requests of an operation so far.
func (p *S3) Requests(op Op) []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.requests), func(r Request) bool { return r.Op != op })
}

func opOf(r *http.Request) Op {
	query := r.URL.Query()
	switch {
	case query.Has("list-type"):
		return List
	case query.Has("uploads"):
		return map[string]Op{http.MethodPost: BeginUpload, http.MethodGet: ListUploads}[r.Method]
	case query.Has("uploadId"):
		return map[string]Op{http.MethodPut: UploadPart, http.MethodPost: Complete, http.MethodDelete: AbortUpload}[r.Method]
	}
	return map[string]Op{http.MethodHead: Head, http.MethodGet: Get, http.MethodPut: Put, http.MethodDelete: Delete}[r.Method]
}

// record returns a request's fault, and its number.
func (p *S3) record(r Request) (Fault, int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = append(p.requests, r)
	if p.choose == nil {
		return None, len(p.requests)
	}
	fault := p.choose(r)
	if !fault.AppliesTo(r) {
		fault = None
	}
	return fault, len(p.requests)
}

// AppliesTo reports whether the fault can happen to a request.
func (f Fault) AppliesTo(r Request) bool {
	switch f {
	case ErrorIn200, EmptyIn200:
		return r.Op == Complete || r.Op == List
	case EmptyPage, ShortPage:
		return r.Op == List
	case Conflict:
		return r.Op == Put && r.Header.Get("If-None-Match") != ""
	case NoSuchUpload:
		return r.Op == Complete
	case DamageBody:
		return (r.Op == Put || r.Op == UploadPart) && r.Size > 0
	}
	return true
}

func (p *S3) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	_, key, _ := strings.Cut(r.URL.Path[1:], "/")
	fault, number := p.record(Request{Op: opOf(r), Key: key, Query: r.URL.Query(), Header: r.Header.Clone(), Size: len(body)})
	switch fault {
	case SlowDown:
		writeError(w, http.StatusServiceUnavailable, "SlowDown")
	case InternalError:
		writeError(w, http.StatusInternalServerError, "InternalError")
	case ErrorIn200:
		writeError(w, http.StatusOK, "InternalError")
	case Conflict:
		writeError(w, http.StatusConflict, "ConditionalRequestConflict")
	case NoSuchUpload:
		writeError(w, http.StatusNotFound, "NoSuchUpload")
	case EmptyIn200:
		fmt.Fprint(w, "   ")
	case EmptyPage:
		token := url.QueryEscape(storesToken(r.URL.Query()))
		fmt.Fprintf(w, "<ListBucketResult><Name>bucket</Name><KeyCount>0</KeyCount><IsTruncated>true</IsTruncated>"+
			"<NextContinuationToken>%s%d:%s</NextContinuationToken></ListBucketResult>", ownToken, number, token)
	case Freeze:
		<-r.Context().Done()
	case Reset:
		panic(http.ErrAbortHandler)
	default:
		p.pass(w, r, body, fault)
	}
}

func writeError(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>from the fault proxy</Message></Error>", code)
}

// ownToken starts the token of an empty page, which goes on with a number and the store's own token.
const ownToken = "fault-proxy-"

func storesToken(query url.Values) string {
	token := query.Get("continuation-token")
	if !strings.HasPrefix(token, ownToken) {
		return token
	}
	_, escaped, _ := strings.Cut(token, ":")
	token, _ = url.QueryUnescape(escaped) // the proxy has escaped it
	return token
}

func (p *S3) pass(w http.ResponseWriter, r *http.Request, body []byte, fault Fault) {
	response, err := p.askStore(r, body, fault)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || fault == LoseAnswer {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), response.Header)
	w.WriteHeader(response.StatusCode)
	if len(answer) == 0 || fault != CutBody && fault != FreezeBody {
		_, _ = w.Write(answer) // the client may have gone
		return
	}
	_, _ = w.Write(answer[:len(answer)/2]) // the same
	w.(http.Flusher).Flush()
	if fault == FreezeBody {
		<-r.Context().Done()
	}
	panic(http.ErrAbortHandler)
}

func (p *S3) askStore(r *http.Request, body []byte, fault Fault) (*http.Response, error) {
	const payloadHeader, unsigned = "X-Amz-Content-Sha256", "UNSIGNED-PAYLOAD"
	header, query := r.Header.Clone(), r.URL.Query()
	token := storesToken(query)
	query.Del("continuation-token")
	if token != "" {
		query.Set("continuation-token", token)
	}
	switch fault {
	case ShortPage:
		query.Set("max-keys", "1")
	case DamageBody:
		body[len(body)/2] ^= 1
		header.Set(payloadHeader, unsigned) // as it is over HTTPS, so that only a checksum can show the damage
	case IgnoreRange:
		header.Del("Range")
	case IgnoreSSE:
		maps.DeleteFunc(header, func(name string, _ []string) bool { return strings.HasPrefix(name, "X-Amz-Server-Side-Encryption") })
	}
	out, err := http.NewRequestWithContext(r.Context(), r.Method, p.target.String()+r.URL.EscapedPath()+"?"+query.Encode(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	header.Del("Expect")
	header.Del("Content-Length")
	header.Set(payloadHeader, cmp.Or(header.Get(payloadHeader), unsigned))
	out.Header = header
	signer := v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })
	if err := signer.SignHTTP(r.Context(), p.keys, out, header.Get(payloadHeader), "s3", "us-east-1", time.Now()); err != nil {
		return nil, err
	}
	return p.client.Do(out)
}
