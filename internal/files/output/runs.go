package output

import (
	"bytes"
	"errors"
	"iter"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/data/batch"
)

// Feed passes rows to add until that returns an error.
type Feed func(add func(rows batch.Batch) error) error

// Key appends to dst what says which files a row belongs in, such as the name of its folder.
type Key func(dst []byte, row batch.Ref) ([]byte, error)

// File is the rows that go into one file.
type File struct {
	Key string
	// Feed passes rows for as long as they have the key and part has room. It passes at least one.
	Feed func(part *Part) Feed
}

// EachFile cuts rows into files, and has write write each. The rows of one key must come together. key may be nil.
func EachFile(feed Feed, key Key, write func(File) error) error {
	next, stop := iter.Pull2(runsOf(feed, key))
	defer stop()
	r, runErr, more := next()
	for more && runErr == nil {
		file := File{Key: string(r.key)}
		file.Feed = func(part *Part) Feed {
			return func(add func(batch.Batch) error) error {
				for full := false; !full && more && runErr == nil && string(r.key) == file.Key; full = part.Full() {
					if err := add(r.rows); err != nil {
						return err
					}
					r, runErr, more = next()
				}
				return runErr
			}
		}
		if err := write(file); err != nil {
			return err
		}
	}
	return runErr
}

// run is neighbouring rows that have one key.
type run struct {
	key  []byte
	rows batch.Batch
}

var errNotWanted = errors.New("the file's writer has failed")

// runsOf cuts each batch where its key changes. An error is the last of the sequence.
func runsOf(feed Feed, key Key) iter.Seq2[run, error] {
	return func(yield func(run, error) bool) {
		c := cutter{key: key, yield: yield}
		if err := feed(c.cut); err != nil && !c.stopped {
			yield(run{}, err)
		}
	}
}

type cutter struct {
	key           Key
	yield         func(run, error) bool
	current, next []byte
	stopped       bool
}

func (c *cutter) cut(rows batch.Batch) (err error) {
	start := 0
	for i := 0; i < rows.Len && c.key != nil; i++ {
		if c.next, err = c.key(c.next[:0], rows.Ref(i)); err != nil {
			return connector.Permanent(err)
		}
		if i > 0 && !bytes.Equal(c.next, c.current) {
			if err := c.pass(rows.Range(start, i)); err != nil {
				return err
			}
			start = i
		}
		c.current, c.next = c.next, c.current
	}
	return c.pass(rows.Range(start, rows.Len))
}

func (c *cutter) pass(rows batch.Batch) error {
	if !c.stopped && rows.Len > 0 {
		c.stopped = !c.yield(run{c.current, rows}, nil)
	}
	if c.stopped {
		return errNotWanted
	}
	return nil
}
