//go:build integration

package s3_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/flint/flint"
	"github.com/flint/flint/format/parquet"
	"github.com/flint/flint/internal/testing/faultproxy"
	"github.com/flint/flint/internal/testing/proctest"
	"github.com/flint/flint/internal/testing/servers"
)

// seaweed is a rig before the real store, with a client that goes round Flint and the proxy.
type seaweed struct {
	rig
	direct *sdk.Client
}

func TestIntegrationS3Faults(t *testing.T) {
	settings := servers.S3(t)
	servers.MakeBucket(t, settings, "data")
	direct := sdk.New(sdk.Options{
		BaseEndpoint: aws.String(settings[s3a+"endpoint"]), Region: "us-east-1", UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider("key", "secret", ""),
	})
	for name, test := range map[string]func(seaweed){
		"layouts":             randomLayouts,
		"control characters":  pagesThroughControlCharacters,
		"empty pages":         emptyPagesBeforeASave,
		"EMR's markers":       overwritesEMROutput,
		"commit":              commitsThroughFaults,
		"lost Complete":       repeatsComplete,
		"WriteNew":            writesOnlyNewKeys,
		"parts and checksums": sendsEvenCheckedParts,
		"encryption":          encrypts,
		"Parquet":             readsParquetInFewRequests,
		"outage":              outlastsAnOutage,
	} {
		t.Run(name, func(t *testing.T) { test(seaweed{newRig(t, settings), direct}) })
	}
}

func (s seaweed) put(key, content string) {
	_, err := s.direct.PutObject(s.Context(), &sdk.PutObjectInput{Bucket: aws.String("data"), Key: &key, Body: strings.NewReader(content)})
	proctest.Must(s, err)
}

func (s seaweed) holds(sc *flint.Context, path string, count int) {
	s.Helper()
	got, err := sc.TextFile(path).Collect(s.Context())
	var want []string
	for i := range count {
		want = append(want, fmt.Sprint(i))
	}
	if err != nil || !slices.Equal(got, want) {
		s.Errorf("got %d lines, want the numbers below %d: %v", len(got), count, err)
	}
}

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content) // it never fails
	return content
}

func randomLayouts(s seaweed) {
	sc := s.recursiveContext()
	for seed := range uint64(5) {
		random := rand.New(rand.NewPCG(seed, 1))
		l, folder := randomLayout(random, plainNames), fmt.Sprint("seed", seed)
		whole := maps.Clone(l)
		// SeaweedFS cannot hold a key that is also a prefix.
		maps.DeleteFunc(l, func(key, _ string) bool { return whole.isFolder(key) || strings.Contains(key, "//") })
		for key, content := range l {
			s.put(folder+"/"+key, content)
		}
		s.Inject(listingFaults(random))
		s.agreesWith(sc, "s3://data/"+folder, l)
	}
}

// pagesThroughControlCharacters ends pages at keys that XML cannot carry, and that SeaweedFS makes its tokens of.
func pagesThroughControlCharacters(s seaweed) {
	l := layout{}
	for _, key := range []string{"a\x01", "a\x01b/x", "a\x01b/y", "a0", "z/z/always"} {
		l[key] = "line\n"
		s.put("control/"+key, l[key])
	}
	s.Inject(func(faultproxy.Request) faultproxy.Fault { return faultproxy.ShortPage })
	s.agreesWith(s.recursiveContext(), "s3://data/control", l)
}

func emptyPagesBeforeASave(s seaweed) {
	sc, out := s.context(), "s3://data/pages/out"
	proctest.Must(s, sc.Range(0, 50, 1, flint.Partitions(5)).SaveAsTextFile(s.Context(), out))
	s.Inject(func(r faultproxy.Request) faultproxy.Fault {
		if r.Query.Has("continuation-token") {
			return faultproxy.None
		}
		return faultproxy.EmptyPage
	})
	smaller := sc.Range(0, 7, 1, flint.Partitions(2))
	refused(s, smaller.SaveAsTextFile(s.Context(), out), "already exists")
	s.holds(sc, out, 50)
	proctest.Must(s, smaller.SaveAsTextFile(s.Context(), out, flint.Overwrite()))
	s.holds(sc, out, 7)
}

func overwritesEMROutput(s seaweed) {
	for _, key := range []string{"out_$folder$", "out/day=1_$folder$", "out/_temporary_$folder$"} {
		s.put("emr/"+key, "")
	}
	s.put("emr/out/day=1/part-00000", "old\n")
	sc := s.context()
	proctest.Must(s, sc.Range(0, 5, 1).SaveAsTextFile(s.Context(), "s3://data/emr/out", flint.Overwrite()))
	s.holds(sc, "s3://data/emr/out/**", 5)
}

// commitsThroughFaults gives each key's requests of each kind every fault, before one gets through.
func commitsThroughFaults(s seaweed) {
	sc, out := s.with("retry.interval", "0").context(), "s3://data/commit/out"
	proctest.Must(s, sc.Range(0, 9, 1, flint.Partitions(3)).SaveAsTextFile(s.Context(), out))
	faults := append(slices.Repeat([]faultproxy.Fault{faultproxy.SlowDown}, 20),
		faultproxy.InternalError, faultproxy.Reset, faultproxy.LoseAnswer, faultproxy.ErrorIn200, faultproxy.EmptyIn200, faultproxy.CutBody)
	counts := map[string]int{}
	s.Inject(func(r faultproxy.Request) faultproxy.Fault {
		kind := string(r.Op) + r.Key
		counts[kind]++
		if counts[kind] > len(faults) {
			return faultproxy.None
		}
		return faults[counts[kind]-1]
	})
	proctest.Must(s, sc.Range(0, 1000, 1, flint.Partitions(2)).SaveAsTextFile(s.Context(), out, flint.Overwrite()))
	s.holds(sc, out, 1000)
	if completes := len(s.Requests(faultproxy.Complete)); completes != 3+2*(len(faults)+1) {
		s.Errorf("got %d Completes", completes)
	}
	left, err := s.direct.ListMultipartUploads(s.Context(), &sdk.ListMultipartUploadsInput{Bucket: aws.String("data"), Prefix: aws.String("commit/")})
	if err != nil || len(left.Uploads) > 0 {
		s.Errorf("uploads are left: %v, %v", left, err)
	}
}

func repeatsComplete(s seaweed) {
	const path = "/complete/file"
	upload := func(content string) (ticket string) {
		w, ticketOf, err := s.bucket().Upload(s.Context(), path)
		proctest.Must(s, err)
		_, err = w.Write([]byte(content))
		proctest.Must(s, errors.Join(err, w.Close()))
		return ticketOf()
	}
	s.Inject(faultproxy.Script(faultproxy.Complete, faultproxy.LoseAnswer, faultproxy.NoSuchUpload))
	proctest.Must(s, s.bucket().Complete(s.Context(), path, upload("first")))
	s.has(path, []byte("first"))

	// The object of another upload does not pass for this one's.
	s.Inject(faultproxy.Script(faultproxy.Complete, faultproxy.NoSuchUpload))
	refused(s, s.bucket().Complete(s.Context(), path, upload("first")), path, "aborted")

	ticket := upload("second")
	s.Inject(faultproxy.Script(faultproxy.Complete, faultproxy.EmptyIn200, faultproxy.ErrorIn200))
	proctest.Must(s, s.bucket().Complete(s.Context(), path, ticket))
	s.has(path, []byte("second"))
}

func writesOnlyNewKeys(s seaweed) {
	b, content := s.bucket(), []byte("same")
	s.Inject(faultproxy.Script(faultproxy.Put, faultproxy.Conflict, faultproxy.LoseAnswer))
	proctest.Must(s, b.WriteNew(s.Context(), "/new/once", content))
	if puts := len(s.Requests(faultproxy.Put)); puts != 3 {
		s.Errorf("got %d Puts", puts)
	}
	if err := b.WriteNew(s.Context(), "/new/once", content); !errors.Is(err, fs.ErrExist) {
		s.Errorf("the second write returned %v", err)
	}

	errs := make([]error, 2)
	var race sync.WaitGroup
	for i := range errs {
		race.Go(func() { errs[i] = b.WriteNew(s.Context(), "/new/race", []byte{byte(i)}) })
	}
	race.Wait()
	winner := slices.Index(errs, nil)
	if winner < 0 || !errors.Is(errs[1-winner], fs.ErrExist) {
		s.Fatalf("got %v", errs)
	}
	s.has("/new/race", []byte{byte(winner)})
}

func sendsEvenCheckedParts(s seaweed) {
	const part = 5 << 20
	r, content := s.with("multipart.size", "5m"), noise(2*part+100)
	r.Inject(faultproxy.Script(faultproxy.UploadPart, faultproxy.DamageBody))
	w, err := r.bucket().Create(s.Context(), "/parts/large")
	proctest.Must(s, err)
	for piece := range slices.Chunk(content, 3_000_001) {
		_, err := w.Write(piece)
		proctest.Must(s, err)
	}
	proctest.Must(s, w.Close())
	r.has("/parts/large", content)
	var sizes []int
	for _, request := range r.Requests(faultproxy.UploadPart) {
		sizes = append(sizes, request.Size)
	}
	if want := []int{part, part, part, 100}; !slices.Equal(sizes, want) { // the damaged one was sent again
		s.Errorf("got parts of %v, want %v", sizes, want)
	}

	r.Inject(faultproxy.Script(faultproxy.Put, faultproxy.DamageBody))
	proctest.Must(s, r.write("/parts/small", content[:100]))
	r.has("/parts/small", content[:100])
	if puts, uploads := len(r.Requests(faultproxy.Put)), len(r.Requests(faultproxy.BeginUpload)); puts != 2 || uploads != 1 {
		s.Errorf("got %d Puts and %d uploads", puts, uploads)
	}

	sc := r.with("create.checksum.algorithm", "CRC32C").context()
	proctest.Must(s, sc.Range(0, 10, 1).SaveAsTextFile(s.Context(), "s3://data/parts/crc"))
	s.holds(sc, "s3://data/parts/crc", 10)
	if r.lastHeader(faultproxy.BeginUpload, "X-Amz-Checksum-Algorithm") != "CRC32C" || r.lastHeader(faultproxy.UploadPart, "X-Amz-Checksum-Crc32c") == "" {
		s.Error("the upload had no CRC32C")
	}
}

func encrypts(s seaweed) {
	for method, key := range map[string]string{"AES256": "", "SSE-C": customerKey} {
		r, folder := s.with("encryption.algorithm", method, "encryption.key", key), "encrypted/"+method
		sc := r.context()
		proctest.Must(s, sc.Range(0, 100, 1, flint.Partitions(1)).SaveAsTextFile(s.Context(), "s3://data/"+folder))
		s.holds(sc, "s3://data/"+folder, 100)
		proctest.Must(s, r.write("/"+folder+"/small", []byte("text")))
		r.has("/"+folder+"/small", []byte("text"))
		for _, name := range []string{"part-00000", "small"} {
			head, err := s.direct.HeadObject(s.Context(), &sdk.HeadObjectInput{Bucket: aws.String("data"), Key: aws.String(folder + "/" + name)})
			if key == "" && (err != nil || head.ServerSideEncryption != "AES256") {
				s.Errorf("%s is not encrypted: %v", name, err)
			}
			if key != "" {
				_, err := s.read("/" + folder + "/" + name)
				refused(s, err, "SSE-C")
			}
		}

		r.Inject(func(faultproxy.Request) faultproxy.Fault { return faultproxy.IgnoreSSE })
		refused(s, sc.Range(0, 100, 1).SaveAsTextFile(s.Context(), "s3://data/ignored"), "refuses to encrypt")
		if _, err := r.bucket().Stat(s.Context(), "/ignored"); !errors.Is(err, fs.ErrNotExist) {
			s.Errorf("a save that was not encrypted left its folder: %v", err)
		}
		refused(s, r.write("/"+folder+"/clear", []byte("text")), "in the clear")
		r.Inject(nil)
	}
}

func readsParquetInFewRequests(s seaweed) {
	type row struct {
		ID          int64
		Left, Right []byte
	}
	const rows, width = 8000, 2000 // 32 MB
	sc, out := s.context(), "s3://data/parquet"
	made := flint.Map(sc.Range(0, rows, 1, flint.Partitions(1)), func(i int64) row {
		both := make([]byte, 2*width)
		_, _ = rand.NewChaCha8([32]byte{byte(i), byte(i >> 8)}).Read(both) // it never fails
		return row{i, both[:width], both[width:]}
	})
	proctest.Must(s, parquet.Save(s.Context(), made, out))
	digest := func(rdd flint.RDD[row]) int64 {
		sum, err := flint.Map(rdd, func(r row) int64 { return r.ID * int64(r.Left[0]^r.Right[width-1]) }).
			Reduce(s.Context(), func(a, b int64) int64 { return a + b })
		proctest.Must(s, err)
		return sum
	}
	got, want := digest(parquet.Read[row](sc, out)), digest(made)
	gets := len(s.Requests(faultproxy.Get))
	if got != want || gets > 16 {
		s.Errorf("got the digest %d with %d GETs, want %d", got, gets, want)
	}
}

// outlastsAnOutage takes the store away in the middle of a read.
func outlastsAnOutage(s seaweed) {
	content := noise(1 << 20)
	s.put("outage", string(content))
	proxy := faultproxy.NewTCP(s, strings.TrimPrefix(s.settings[s3a+"endpoint"], "http://"))
	file, err := s.with("endpoint", "http://"+proxy.Addr(), "retry.limit", "20").bucket().Open(s.Context(), "/outage")
	proctest.Must(s, err)
	defer file.Close()
	got := make([]byte, len(content))
	_, err = file.ReadAt(got[:1000], 0)
	proctest.Must(s, err)
	proxy.Refuse()
	done := make(chan error, 1)
	go func() {
		_, err := file.ReadAt(got[1000:], 1000)
		done <- err
	}()
	proctest.Eventually(s, "the read has been refused for a while", func() bool { return proxy.Refused() > 15 })
	proxy.Restore()
	if err := <-done; err != nil || !bytes.Equal(got, content) {
		s.Errorf("the read gave other bytes, or %v", err)
	}
}
