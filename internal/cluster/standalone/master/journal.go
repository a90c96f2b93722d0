package master

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"google.golang.org/protobuf/proto"

	"github.com/flint/flint/internal/cluster/standalone/api"
)

// StateVersion is that of the stored state: a bbolt file with one bucket, which has the version, and under each of
// the other keys an api.Worker, an api.Application, or the api.WorkerStatus of a worker that has gone.
//
// Version 1 had no workers that have gone, and fewer fields and states. So it is read as it is.
const StateVersion = 2

const (
	versionKey   = "version"
	workerPrefix = "worker/"
	formerPrefix = "former-worker/"
	appPrefix    = "application/"
)

var bucketName = []byte("state")

// journal keeps the cluster's state on disk.
type journal struct {
	db    *bolt.DB
	saved map[string][]byte
}

// openJournal reads the state in dir into c.
func openJournal(dir string, c *cluster) (*journal, error) {
	path := filepath.Join(dir, "state.db")
	db, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: time.Second})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("another master uses %s: give this one its own --state-dir", dir)
	} else if err != nil {
		return nil, fmt.Errorf("open %s (remove it to start with no state): %w", path, err)
	}
	j := &journal{db: db, saved: map[string][]byte{}}
	if err := db.Update(func(tx *bolt.Tx) error { return j.load(tx, c) }); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), db.Close())
	}
	slices.SortFunc(c.running, func(a, b *application) int { return cmp.Compare(a.Submitted, b.Submitted) })
	slices.SortFunc(c.ended, func(a, b *application) int { return cmp.Compare(a.Ended, b.Ended) })
	slices.SortFunc(c.former, func(a, b *api.WorkerStatus) int { return cmp.Compare(a.End.Time, b.End.Time) })
	return j, nil
}

func (j *journal) load(tx *bolt.Tx, c *cluster) error {
	bucket, err := tx.CreateBucketIfNotExists(bucketName)
	if err != nil {
		return err
	}
	version, current := string(bucket.Get([]byte(versionKey))), strconv.Itoa(StateVersion)
	if version != "" && version != "1" && version != current {
		return fmt.Errorf("it holds a master's state of version %s, and this Flint reads up to version %s: use a newer one",
			version, current)
	}
	if err := bucket.Put([]byte(versionKey), []byte(current)); err != nil {
		return err
	}
	return bucket.ForEach(func(key, value []byte) error {
		if string(key) == versionKey {
			return nil
		}
		j.saved[string(key)] = nil
		return restore(c, string(key), value)
	})
}

// restore adds a stored record to c.
func restore(c *cluster, key string, value []byte) error {
	switch {
	case strings.HasPrefix(key, workerPrefix):
		w := &worker{Worker: new(api.Worker), contact: contact{awaited: true}}
		if err := proto.Unmarshal(value, w.Worker); err != nil {
			return err
		}
		c.workers[w.Id] = w
	case strings.HasPrefix(key, formerPrefix):
		w := &api.WorkerStatus{Worker: new(api.Worker), End: new(api.End)}
		if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(value, w); err != nil {
			return err
		}
		c.former = append(c.former, w)
	case strings.HasPrefix(key, appPrefix):
		a := &application{Application: new(api.Application), contact: contact{awaited: true}}
		if err := proto.Unmarshal(value, a.Application); err != nil {
			return err
		}
		if a.State.HasEnded() {
			c.ended = append(c.ended, a)
		} else {
			c.running = append(c.running, a)
		}
	}
	return nil
}

// save writes what has changed, and reports whether anything had.
func (j *journal) save(c *cluster) (changed bool, err error) {
	current, writes := make(map[string][]byte, len(j.saved)), map[string][]byte{}
	// A sealed record has not changed since it was saved, and need not be encoded again.
	note := func(key string, record proto.Message, sealed bool) {
		current[key] = j.saved[key]
		if sealed {
			return
		}
		value, marshalErr := proto.MarshalOptions{Deterministic: true}.Marshal(record)
		if err = errors.Join(err, marshalErr); !bytes.Equal(value, j.saved[key]) {
			current[key], writes[key] = value, value
		}
	}
	for id, w := range c.workers {
		note(workerPrefix+id, w.Worker, false)
	}
	for _, w := range c.former {
		note(formerPrefix+w.Worker.Id, w, false)
	}
	for _, a := range slices.Concat(c.running, c.ended) {
		note(appPrefix+a.Request.Id, a.Application, a.sealed)
	}
	for key := range j.saved {
		if _, kept := current[key]; !kept {
			writes[key] = nil
		}
	}
	if err != nil || len(writes) == 0 {
		return false, err
	}
	if err := j.db.Update(func(tx *bolt.Tx) error { return write(tx.Bucket(bucketName), writes) }); err != nil {
		return true, fmt.Errorf("save the state in %s: %w", j.db.Path(), err)
	}
	j.saved = current
	for _, a := range c.ended {
		a.sealed = true
	}
	return true, nil
}

func write(bucket *bolt.Bucket, records map[string][]byte) (err error) {
	for key, value := range records {
		if value == nil {
			err = errors.Join(err, bucket.Delete([]byte(key)))
		} else {
			err = errors.Join(err, bucket.Put([]byte(key), value))
		}
	}
	return err
}
