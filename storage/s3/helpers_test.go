package s3_test

import (
	"bytes"
	"context"
	"encoding/xml"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/flint/flint"
	"github.com/flint/flint/connector"
	"github.com/flint/flint/flinttest"
	"github.com/flint/flint/internal/testing/faultproxy"
	"github.com/flint/flint/internal/testing/proctest"
	_ "github.com/flint/flint/storage/s3"
)

func TestMain(m *testing.M) {
	// No test may take the machine's credentials, or look for them.
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			os.Unsetenv(name)
		}
	}
	os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	os.Setenv("AWS_CONFIG_FILE", os.DevNull)
	os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	flinttest.Main(m)
}

const s3a = "spark.hadoop.fs.s3a."

// rig is the bucket "data" behind a fault proxy of its own.
type rig struct {
	*testing.T
	*faultproxy.S3
	settings map[string]string
}

func newRig(t *testing.T, store map[string]string) rig {
	proxy := faultproxy.NewS3(t, store)
	r := rig{T: t, S3: proxy, settings: proxy.Settings()}
	r.settings["spark.log.level"] = "OFF"
	r.settings["spark.task.maxFailures"] = "1" // so that the store's own retries must do
	return r.with("retry.interval", "1ms", "retry.throttle.interval", "0")
}

// with takes further settings of S3A's, as keys and values.
func (r rig) with(more ...string) rig {
	r.settings = maps.Clone(r.settings)
	for i := 0; i < len(more); i += 2 {
		r.settings[s3a+more[i]] = more[i+1]
	}
	return r
}

func (r rig) context() *flint.Context { return flinttest.NewContext(r, "local[2]", r.settings) }

type bucket interface {
	connector.UploadSystem
	WriteNew(ctx context.Context, path string, content []byte) error
}

func (r rig) open() (connector.FileSystem, error) {
	scheme, _ := connector.Lookup("s3")
	return scheme.Open("data", r.settings)
}

func (r rig) bucket() bucket {
	r.Helper()
	system, err := r.open()
	proctest.Must(r, err)
	return system.(bucket)
}

func (r rig) write(path string, content []byte) error {
	w, err := r.bucket().Create(r.Context(), path)
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := w.Write(content); err != nil {
		return err
	}
	return w.Close()
}

func (r rig) read(path string) ([]byte, error) {
	file, err := r.bucket().Open(r.Context(), path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, 0, 1<<40))
}

func (r rig) has(path string, want []byte) {
	r.Helper()
	if got, err := r.read(path); err != nil || !bytes.Equal(got, want) {
		r.Errorf("%s has %d bytes, want %d: %v", path, len(got), len(want), err)
	}
}

func (r rig) lastHeader(op faultproxy.Op, name string) string {
	requests := r.Requests(op)
	return requests[len(requests)-1].Header.Get(name)
}

func refused(t testing.TB, err error, mentions ...string) {
	t.Helper()
	for _, mention := range mentions {
		if err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("got %v; want an error that mentions %q", err, mention)
		}
	}
}

// flatStore is a mock with S3's flat keys, which SeaweedFS, with its real folders, cannot hold. It has no uploads.
type flatStore struct {
	mu      sync.Mutex
	objects map[string]string
}

func newFlatStore(t *testing.T, objects map[string]string) (*flatStore, rig) {
	store := &flatStore{objects: objects}
	server := httptest.NewServer(store)
	t.Cleanup(server.Close)
	return store, newRig(t, map[string]string{
		s3a + "endpoint": server.URL, s3a + "path.style.access": "true", s3a + "access.key": "key", s3a + "secret.key": "secret",
	})
}

func (s *flatStore) put(key, content string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.objects[key] = content
}

func (s *flatStore) keys() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.objects))
}

func (s *flatStore) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := strings.TrimPrefix(r.URL.Path, "/data/")
	content, exists := s.objects[key]
	switch {
	case r.URL.Query().Has("list-type"):
		_ = xml.NewEncoder(w).Encode(s.list(r.URL.Query())) // the client may have gone
	case r.Method == http.MethodDelete:
		delete(s.objects, key)
	case r.Method == http.MethodPut:
		body, _ := io.ReadAll(r.Body) // the proxy sends whole bodies
		s.objects[key] = string(body)
		for _, name := range []string{"X-Amz-Server-Side-Encryption", "X-Amz-Server-Side-Encryption-Customer-Algorithm"} {
			w.Header()[name] = r.Header[name]
		}
	case exists:
		w.Header().Set("ETag", `"tag"`)
		http.ServeContent(w, r, "", time.Now(), strings.NewReader(content))
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

type listBucketResult struct {
	Name, EncodingType    string
	IsTruncated           bool
	NextContinuationToken string
	Contents              []listedObject
	CommonPrefixes        []struct{ Prefix string }
}

type listedObject struct {
	Key  string
	Size int
}

func (s *flatStore) list(query url.Values) listBucketResult {
	page := listBucketResult{Name: "data", EncodingType: query.Get("encoding-type")}
	encode := func(key string) string { return key }
	if page.EncodingType == "url" {
		encode = url.QueryEscape
	}
	room, err := strconv.Atoi(query.Get("max-keys"))
	if err != nil {
		room = 100
	}
	last, _ := url.QueryUnescape(query.Get("continuation-token")) // the store has escaped it
	for _, key := range slices.Sorted(maps.Keys(s.objects)) {
		rest, within := strings.CutPrefix(key, query.Get("prefix"))
		name, _, isFolder := strings.Cut(rest, "/")
		isFolder = isFolder && query.Has("delimiter")
		entry := key
		if isFolder {
			entry = query.Get("prefix") + name + "/"
		}
		if !within || entry <= last {
			continue
		}
		if room == 0 {
			page.IsTruncated, page.NextContinuationToken = true, url.QueryEscape(last)
			break
		}
		room--
		last = entry
		if isFolder {
			page.CommonPrefixes = append(page.CommonPrefixes, struct{ Prefix string }{encode(entry)})
		} else {
			page.Contents = append(page.Contents, listedObject{encode(key), len(s.objects[key])})
		}
	}
	return page
}
