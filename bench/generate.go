package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sync/errgroup"
)

const (
	seed       = 20240607
	inputFiles = 8
	vocabulary = 1_000_000
)

// input is a kind of seeded data. The same size always gives the same bytes.
type input struct {
	name  string
	lines func() lineMaker
}

// lineMaker appends one line, with its LF, to b. Goroutines share it.
type lineMaker func(b []byte, r *rand.Rand) []byte

var (
	zipfText    = input{"text", zipfLines}
	sortRecords = input{"sort", func() lineMaker { return sortLine }}
)

func stream(n int) *rand.Rand { return rand.New(rand.NewPCG(seed, uint64(n))) }

// ensure returns the folder under dir that holds mb million bytes of the input, and fills it the first time.
func (in input) ensure(dir string, mb int) (string, error) {
	folder := filepath.Join(dir, fmt.Sprintf("%s-%dmb", in.name, mb))
	if _, err := os.Stat(folder); err == nil {
		return folder, nil
	}
	log.Printf("generating %s", folder)
	partial, err := os.MkdirTemp(dir, "partial-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(partial)
	line := in.lines()
	var files errgroup.Group
	for i := range inputFiles {
		files.Go(func() error {
			return writeLines(filepath.Join(partial, fmt.Sprintf("part-%05d", i)), mb*1e6/inputFiles, line, stream(i+1))
		})
	}
	if err := files.Wait(); err != nil {
		return "", err
	}
	return folder, os.Rename(partial, folder)
}

// writeLines writes whole lines until the file has at least size bytes.
func writeLines(path string, size int, line lineMaker, r *rand.Rand) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(f, 1<<20)
	for b := []byte(nil); size > 0 && err == nil; size -= len(b) {
		b = line(b[:0], r)
		_, err = w.Write(b)
	}
	return errors.Join(w.Flush(), f.Close())
}

// zipfLines makes lines of 8 to 16 words. A word's frequency is the inverse of its rank.
func zipfLines() lineMaker {
	words := distinctWords()
	logRanks := math.Log(vocabulary + 1)
	return func(b []byte, r *rand.Rand) []byte {
		for range 8 + r.IntN(9) {
			rank := min(int(math.Exp(r.Float64()*logRanks)), vocabulary)
			b = append(append(b, words[rank-1]...), ' ')
		}
		b[len(b)-1] = '\n'
		return b
	}
}

// distinctWords returns the vocabulary by rank. As in real text, frequent words are short: 2 to 4 letters, against up to 12.
func distinctWords() []string {
	r := stream(0)
	words := make([]string, 0, vocabulary)
	seen := make(map[string]bool, vocabulary)
	for len(words) < vocabulary {
		digits := len(strconv.Itoa(len(words)))
		letters := make([]byte, 1+digits+r.IntN(3+digits/2))
		for i := range letters {
			letters[i] = byte('a' + r.IntN(26))
		}
		if word := string(letters); !seen[word] {
			seen[word] = true
			words = append(words, word)
		}
	}
	return words
}

// sortLine makes 100 bytes: a key of 10 printable characters, a space, and 88 random ones that hardly compress.
func sortLine(b []byte, r *rand.Rand) []byte {
	for range 10 {
		b = append(b, byte('!'+r.IntN(94)))
	}
	b = append(b, ' ')
	for range 11 {
		b = binary.LittleEndian.AppendUint64(b, r.Uint64()&0x3f3f3f3f3f3f3f3f+0x3030303030303030) // '0' to 'o'
	}
	return append(b, '\n')
}
