package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"hash/maphash"
	"io"
	"io/fs"
	"iter"
	"log"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"os"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	_ "time/tzdata"
	"unicode"
	"unique"
	"weak"

	"github.com/flint/flint/internal/ship"
)

type quotaError struct{ limit int }

func (e *quotaError) Error() string { return fmt.Sprint("over ", e.limit) }

// An unboxedError is never put in an interface, so the linker drops its method.
type unboxedError struct{ code int }

func (e *unboxedError) Error() string { return strconv.Itoa(e.code) }

var (
	errPlain     = errors.New("plain")
	errWrapped   = fmt.Errorf("wrapped: %w", io.EOF)
	errQuota     = &quotaError{3}
	errUnboxed   = &unboxedError{4}
	india        = time.FixedZone("IST", 19800)
	zoneByValue  time.Location
	zoneSetLater *time.Location
)

// The standard library's types.
func init() {
	travels("regexp", func() fn {
		re, s := regexp.MustCompile(`(?i)(?P<word>\pL+)(\d+)`), text()
		re.MatchString(s)
		return func() any { return all(re.FindStringSubmatch(s), re.SubexpNames()) }
	})
	travels("one-pass regexp, as a method value", func() fn {
		match, s := regexp.MustCompile(`^text\d+$`).MatchString, text()
		return func() any { return all(match(s), match("x")) }
	})
	travels("big numbers", func() fn {
		i, r, f := new(big.Int).Lsh(big.NewInt(int64(num())), 200), big.NewRat(int64(num()), 7), big.NewFloat(1.5)
		return func() any { return all(i.Mul(i, i), r.Inv(r), f.Add(f, f)) }
	})
	travels("replacers, used and not", func() fn {
		used, fresh := strings.NewReplacer("ab", text(), "c", "d"), strings.NewReplacer("a", "b")
		used.Replace("abc")
		return func() any { return used.Replace("cab") + fresh.Replace("aa") }
	})
	travels("builder and buffer", func() fn {
		var b strings.Builder
		b.WriteString(text())
		buffer := bytes.NewBufferString(text())
		return func() any { b.WriteByte('!'); buffer.WriteByte('?'); return b.String() + buffer.String() }
	})
	travels("scanner", func() fn {
		s := bufio.NewScanner(strings.NewReader(text() + "\nb\nc"))
		s.Scan()
		return func() any { s.Scan(); return s.Text() }
	})
	travels("random sources", func() fn {
		a, b := rand.New(rand.NewPCG(uint64(num()), 1)), rand.New(rand.NewChaCha8([32]byte{byte(num())}))
		return func() any { return all(a.Int(), b.Float64()) }
	})
	travels("hashes", func() fn {
		h, table := fnv.New64a(), crc32.MakeTable(crc32.Castagnoli)
		h.Write([]byte(text()))
		return func() any { h.Write([]byte{1}); return all(h.Sum64(), crc32.Checksum([]byte("abc"), table)) }
	})
	travels("encodings and tables", func() fn {
		encoding, order, greek := base64.URLEncoding, binary.ByteOrder(binary.BigEndian), unicode.Greek
		return func() any {
			return all(encoding.EncodeToString([]byte("a?>")), order == binary.BigEndian, unicode.Is(greek, 'λ'))
		}
	})
	travels("time.Now", func() fn {
		now := time.Now()
		nanos := now.UnixNano()
		return func() any {
			return all(time.Since(now) >= 0, now.Equal(time.Unix(0, nanos)), now.Location() == time.Local)
		}
	})
	travels("times as keys", func() fn {
		day := time.Date(2020, 1, 2, 0, 0, 0, 0, time.UTC)
		m := map[time.Time]int{day: 1, day.In(india): 2, day.Local(): 3}
		return func() any { return all(m[day], m[day.In(india)], m[day.Local()]) }
	})
	travels("zone made at run time", func() fn {
		t := time.Unix(1e9, 0).In(time.FixedZone(text(), 3600))
		return func() any { return t.Add(time.Hour) }
	})
	travels("zones that only the driver has set", func() fn {
		zoneByValue, zoneSetLater = *time.FixedZone(text(), 7200), time.FixedZone(text(), 60)
		a, b := &zoneByValue, zoneSetLater
		return func() any { return all(time.Unix(0, 0).In(a), time.Unix(0, 0).In(b)) }
	})
	travels("addresses", func() fn {
		four, six := netip.MustParsePrefix("10.0.0.0/8"), netip.MustParseAddr("fe80::1%eth0")
		seen := map[netip.Addr]bool{six: true, {}: true}
		return func() any {
			return all(four.Contains(netip.MustParseAddr("10.1.2.3")), seen[netip.MustParseAddr("fe80::1%eth0")], seen[netip.Addr{}])
		}
	})
	travels("handle of a string", func() fn {
		s := text()
		h := unique.Make(s)
		return func() any { return h == unique.Make(s) }
	})
	travels("sentinel errors", func() fn {
		errs := []error{io.EOF, fs.ErrNotExist, errPlain, errWrapped, errQuota, context.Canceled}
		return func() any {
			return all(errs[0] == io.EOF, errs[1] == os.ErrNotExist, errs[2] == errPlain, errs[3] == errWrapped, errs[4] == error(errQuota), errs[5] == context.Canceled)
		}
	})
	travels("sentinel that is never in an interface", func() fn {
		e := errUnboxed
		return func() any { return e == errUnboxed }
	})
	travels("errors that are values", func() fn {
		errs := []error{syscall.ENOENT, context.DeadlineExceeded, nil}
		return func() any {
			return all(errors.Is(errs[0], fs.ErrNotExist), errs[1] == context.DeadlineExceeded, errs[2])
		}
	})
	travels("unlocked mutexes and a spent Once", func() fn {
		var mu sync.Mutex
		var rw sync.RWMutex
		var once sync.Once
		n := num()
		rw.RLock()
		once.Do(func() { n++ })
		rw.RUnlock()
		return func() any { once.Do(func() { n++ }); return all(mu.TryLock(), rw.TryLock(), n) }
	})
	travels("atomics", func() fn {
		var n atomic.Int64
		var v atomic.Value
		var p atomic.Pointer[settings]
		n.Store(int64(num()))
		v.Store(text())
		p.Store(&settings{names: []string{text()}})
		return func() any { return all(n.Add(1), v.Load(), *p.Load()) }
	})
	travels("pool", func() fn {
		n := num()
		pool := &sync.Pool{New: func() any { return n }}
		pool.Put(n)
		return func() any { return pool.Get() }
	})
	travels("unused sync.Map", func() fn {
		var m sync.Map
		return func() any { return all(m.LoadOrStore(1, 2)) }
	})
	travels("background context", func() fn {
		ctx := context.Background()
		return func() any { return ctx.Err() }
	})
	travels("reflect's types and values", func() fn {
		t, v, field := reflect.TypeFor[point](), reflect.ValueOf(text()), reflect.ValueOf(&settings{limit: num()}).Elem().Field(0)
		return func() any { return all(t == reflect.TypeFor[point](), v.String(), field.Int()) }
	})
	travels("logger", func() fn {
		logger, out := log.New(os.Stderr, text(), 0), os.Stdout
		return func() any { return all(logger.Prefix(), logger.Writer() == os.Stderr, out == os.Stdout) }
	})
	refused("error made at run time", `errors.Is`, func() fn {
		err := errors.New(text())
		return func() any { return err }
	})
	refused("wrapped error made at run time", `errors.Is`, func() fn {
		err := fmt.Errorf("%s: %w", text(), io.EOF)
		return func() any { return err }
	})
	refused("file", `captures a *os.File: an open file`, func() fn {
		f, _ := os.Open(os.DevNull)
		return func() any { return f.Name() }
	})
	refused("standard input", `an open file`, func() fn {
		in := os.Stdin
		return func() any { return in.Name() }
	})
	refused("buffered standard output", `captures a *bufio.Writer`, func() fn {
		w := bufio.NewWriter(os.Stdout)
		return func() any { return w.WriteByte(1) }
	})
	refused("seed", `maphash.Seed`, func() fn {
		seed := maphash.MakeSeed()
		return func() any { return maphash.String(seed, "a") }
	})
	refused("context", `a context cannot`, func() fn {
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		return func() any { return ctx.Err() }
	})
	refused("locked mutex", `a locked mutex`, func() fn {
		var mu sync.Mutex
		mu.Lock()
		return func() any { return mu.TryLock() }
	})
	refused("read-locked mutex", `a locked mutex`, func() fn {
		var mu sync.RWMutex
		mu.RLock()
		return func() any { return mu.TryLock() }
	})
	refused("waiting group", `goroutines that it waits for`, func() fn {
		var wg sync.WaitGroup
		wg.Add(1)
		return func() any { wg.Wait(); return nil }
	})
	refused("used sync.Map", `sync.Map`, func() fn {
		var m sync.Map
		m.Store(1, 2)
		return func() any { return all(m.Load(1)) }
	})
	refused("timer", `a timer cannot`, func() fn {
		t := time.AfterFunc(time.Hour, func() {})
		return func() any { return t.Stop() }
	})
	refused("iter.Pull", `iter.Pull`, func() fn {
		next, _ := iter.Pull(countTo(3))
		return func() any { return all(next()) }
	})
	refused("handle of a number", `unique.Handle`, func() fn {
		h := unique.Make(num())
		return func() any { return h.Value() }
	})
	refused("weak pointer", `belongs to this process`, func() fn {
		p := weak.Make(&point{})
		return func() any { return p.Value() }
	})
	refused("type made by reflect", `package reflect`, func() fn {
		t := reflect.ArrayOf(num(), reflect.TypeFor[point]())
		return func() any { return t.Len() }
	})
	refused("value of a type made by reflect", `package reflect`, func() fn {
		v := reflect.New(reflect.ArrayOf(num(), reflect.TypeFor[point]())).Interface()
		return func() any { return v }
	})
	refused("func made by reflect", `package reflect`, func() fn {
		f := reflect.MakeFunc(reflect.TypeFor[func()](), func([]reflect.Value) []reflect.Value { return nil }).Interface().(func())
		return func() any { f(); return nil }
	})
	refused("driver's own", `on the driver only`, func() fn {
		type session struct {
			_ ship.DriverOnly
			n int
		}
		s := &session{n: num()}
		return func() any { return s.n }
	})

	travels("zone with daylight saving", func() fn {
		zone, _ := time.LoadLocation("America/New_York")
		return func() any {
			return all(time.Unix(1e9, 0).In(zone), time.Date(2090, 1, 1, 0, 0, 0, 0, zone), time.Now().In(zone).IsDST())
		}
	})
}
