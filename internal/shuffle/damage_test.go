package shuffle

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/flint/flint/internal/frame"
	"github.com/flint/flint/internal/spill/spilltest"
	"github.com/flint/flint/internal/task"
)

func wantFetchFailure(t *testing.T, c *cluster, err error, mapIndex int, cause string) {
	t.Helper()
	failure, ok := errors.AsType[*FetchError](err)
	status := c.outputs[mapIndex]
	if !ok || failure.Shuffle != theShuffle || failure.Map != mapIndex || failure.Attempt != status.Attempt ||
		failure.Executor != status.Executor || !strings.Contains(failure.Message, cause) {
		t.Fatalf("got %#v, want a fetch failure of map %d that says %q", err, mapIndex, cause)
	}
}

func TestEveryFlipAndCutOnDiskIsAFetchFailure(t *testing.T) {
	for _, v := range []variant{bypass, consolidated} {
		c := newCluster(t, v, 2)
		c.connect(nil)
		holder, other, k := c.add(), c.add(), spilltest.NewTask(t, spilltest.Ample)
		c.runMap(holder, 4)
		wantFound := func(path string, damaged []byte) {
			spilltest.Must(t, os.WriteFile(path, damaged, 0o600))
			for _, e := range []*executor{holder, other} {
				failures := 0
				for reducer, want := range c.want {
					got, err := c.read(e, k, reducer)
					if err != nil {
						wantFetchFailure(t, c, err, 0, "corrupt")
						want, failures = want[:len(got)], failures+1
					}
					spilltest.Equal(t, got, want)
				}
				if failures == 0 {
					t.Fatalf("%s: nothing noticed that %s was damaged: %x", v.name, path, damaged)
				}
			}
		}
		for _, path := range files(t, holder.dirs...) {
			data, err := os.ReadFile(path)
			spilltest.Must(t, err)
			for at := range data {
				wantFound(path, data[:at])
				wantFound(path, flipped(data, at))
			}
			spilltest.Must(t, os.WriteFile(path, data, 0o600))
		}
		c.check(other)
	}
}

func flipped(data []byte, at int) []byte {
	data = bytes.Clone(data)
	data[at] ^= 1 << (at % 8)
	return data
}

var someBlocks = []frame.Extents{{{Offset: 0, Length: 13}, {Offset: 1 << 40, Length: 1 << 33}}, nil, {{Offset: 13, Length: 200}}}

func TestAnIndexGivesEachBlockOrIsFoundDamaged(t *testing.T) {
	index := encodeIndex(someBlocks)
	failures := func(index []byte) (n int) {
		for reducer, want := range someBlocks {
			if got, err := readIndex(bytes.NewReader(index), reducer); errors.Is(err, frame.ErrCorrupt) {
				n++
			} else if err != nil || !slices.Equal(got, want) {
				t.Fatalf("block %d is %v, %v, want %v", reducer, got, err, want)
			}
		}
		return n
	}
	if failures(index) > 0 {
		t.Error("a sound index was refused")
	}
	for at := range index {
		if failures(flipped(index, at)) != 1 || failures(index[:at]) == 0 {
			t.Errorf("damage at %d was not found", at)
		}
	}
	if _, err := readIndex(bytes.NewReader(index), len(someBlocks)); !errors.Is(err, frame.ErrCorrupt) {
		t.Errorf("a reducer past the last: %v", err)
	}
}

func FuzzIndex(f *testing.F) {
	for reducer := range uint16(4) {
		f.Add(encodeIndex(someBlocks), reducer)
	}
	f.Fuzz(func(t *testing.T, index []byte, reducer uint16) {
		block, err := readIndex(bytes.NewReader(index), int(reducer))
		if err != nil && !errors.Is(err, frame.ErrCorrupt) || len(block) > len(index)/2 {
			t.Errorf("%d extents from %d bytes, %v", len(block), len(index), err)
		}
	})
}

func serve(e *executor, body []byte) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	Handler(e.Resolver()).ServeHTTP(w, httptest.NewRequest(http.MethodPost, Route, bytes.NewReader(body)))
	return w
}

func TestARequestCannotNameAFileOutsideItsShuffle(t *testing.T) {
	for _, v := range []variant{bypass, hashed} {
		c := newCluster(t, v, 2)
		e := c.add()
		c.runMap(e, 10)
		const secret = "not a block"
		for _, name := range []string{"secret", "map_2.data", "map_2.index", "group_2_0.data"} {
			for _, dir := range e.dirs {
				spilltest.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(secret), 0o600))
			}
		}
		for _, body := range [][]byte{
			nil, {theShuffle, 0}, {theShuffle, 0, 0, 0x80}, make([]byte, maxRequestBody+1), make([]byte, 4+maxBlocksInRequest),
			request{-1, 0, 0, nil}.encode(), request{theShuffle, MaxReducers, 0, nil}.encode(), request{theShuffle, 0, -1, nil}.encode(),
		} {
			if w := serve(e, body); w.Code != http.StatusBadRequest {
				t.Errorf("%s: %.20x got status %d", v.name, body, w.Code)
			}
		}
		for _, body := range [][]byte{
			[]byte("../secret"), request{theShuffle, 0, 0, []task.ID{2}}.encode(),
			request{theShuffle, 2, 0, []task.ID{1}}.encode(), request{theShuffle + 1, 0, 0, []task.ID{1}}.encode(),
		} {
			answer := serve(e, body).Body.Bytes()
			if length, err := decodePrefix([prefixSize]byte(answer)); length >= 0 || err != nil || bytes.Contains(answer, []byte(secret)) {
				t.Errorf("%s: %q got %q, want a reason", v.name, body, answer)
			}
		}
	}
}

// FuzzRequest checks that a request is refused, or gets an answer for each block that it names.
func FuzzRequest(f *testing.F) {
	c := newCluster(f, bypass, 2)
	e := c.add()
	c.runMap(e, 10)
	for _, skip := range []int64{0, 5, 1 << 62} {
		f.Add(request{theShuffle, 1, skip, []task.ID{1, 2, 1}}.encode())
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		req, ok := decodeRequest(body)
		w := serve(e, body)
		if ok != (w.Code == http.StatusOK) {
			t.Fatalf("status %d", w.Code)
		} else if !ok {
			return
		}
		if again, _ := decodeRequest(req.encode()); !reflect.DeepEqual(again, req) {
			t.Errorf("%v came back as %v", req, again)
		}
		for range req.attempts {
			length, err := decodePrefix([prefixSize]byte(w.Body.Next(prefixSize)))
			spilltest.Must(t, err)
			_, err = io.CopyN(io.Discard, w.Body, max(length, -length))
			spilltest.Must(t, err)
		}
		if w.Body.Len() > 0 {
			t.Errorf("%d bytes follow the last block", w.Body.Len())
		}
	})
}
