package main

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/zeebo/xxh3"
)

// digestInOrder sums up the bytes of a saved folder's parts, joined in name order.
func digestInOrder(out string) (string, error) {
	hash := xxh3.New()
	var size int64
	err := readParts(out, func(part io.Reader) error {
		n, err := io.Copy(hash, part)
		size += n
		return err
	})
	return fmt.Sprintf("%d bytes, hash %016x", size, hash.Sum64()), err
}

// digestInAnyOrder sums up the lines of a saved folder's parts, whatever their order.
func digestInAnyOrder(out string) (string, error) {
	var count, sum uint64
	err := readParts(out, func(part io.Reader) error {
		lines := bufio.NewScanner(part)
		for lines.Scan() {
			count++
			sum += xxh3.Hash(lines.Bytes())
		}
		return lines.Err()
	})
	return fmt.Sprintf("%d lines, hash %016x", count, sum), err
}

// digestOfOrders sums up the rows of Parquet files, as the library reads them.
func digestOfOrders(out string) (string, error) {
	type order struct {
		ID       int64   `parquet:"id"`
		Customer string  `parquet:"customer"`
		Placed   int64   `parquet:"placed,timestamp(microsecond)"`
		Price    float64 `parquet:"price"`
		Note     string  `parquet:"note"`
	}
	var count, sum uint64
	parts, _ := filepath.Glob(filepath.Join(out, "part-*"))
	for _, part := range parts {
		rows, err := parquet.ReadFile[order](part)
		if err != nil {
			return "", err
		}
		for _, o := range rows {
			count, sum = count+1, sum+xxh3.HashStringSeed(o.Customer+o.Note, uint64(o.ID+o.Placed)^math.Float64bits(o.Price))
		}
	}
	return fmt.Sprintf("%d rows, hash %016x", count, sum), nil
}

// digestOfRanks sums up node<TAB>rank lines to nine digits, since floats depend on the order of their additions.
func digestOfRanks(out string) (string, error) {
	var count int
	var weighted float64
	err := readParts(out, func(part io.Reader) error {
		lines := bufio.NewScanner(part)
		for lines.Scan() {
			node, field, _ := strings.Cut(lines.Text(), "\t")
			rank, err := strconv.ParseFloat(field, 64)
			if err != nil {
				return err
			}
			count, weighted = count+1, weighted+rank*float64(xxh3.HashString(node)%100+1)
		}
		return lines.Err()
	})
	return fmt.Sprintf("%d nodes, weighted sum %.9g", count, weighted), err
}

// readParts passes each part-* file of a folder to read, in name order.
func readParts(folder string, read func(io.Reader) error) error {
	return readFiles(folder, "part-", read)
}

func readFiles(folder, prefix string, read func(io.Reader) error) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		f, err := os.Open(filepath.Join(folder, entry.Name()))
		if err != nil {
			return err
		}
		err = read(f)
		f.Close()
		if err != nil {
			return err
		}
	}
	return nil
}

// referee checks that all outputs of a job agree.
type referee struct {
	job         job
	first, want string // who gave the first output, and its digest
}

// check compares an output, saved or printed, with the first one, and removes it.
func (r *referee) check(who, out, printed string) error {
	got, err := r.digest(out, printed)
	if err != nil {
		return fmt.Errorf("%s did not finish its output: %w", who, err)
	}
	if r.first == "" {
		r.first, r.want = who, got
	}
	if got != r.want {
		return fmt.Errorf("the outputs differ: %s gave %s, but %s gave %s", r.first, r.want, who, got)
	}
	return os.RemoveAll(out)
}

var answerLine = regexp.MustCompile(`(?m)^ANSWER .*$`)

func (r *referee) digest(out, printed string) (string, error) {
	if r.job.digest == nil {
		answers := slices.Compact(answerLine.FindAllString(printed, -1))
		if len(answers) != 1 {
			return "", fmt.Errorf("it printed %q", printed)
		}
		return answers[0], nil
	}
	if _, err := os.Stat(filepath.Join(out, "_SUCCESS")); err != nil {
		return "", err
	}
	return r.job.digest(out)
}
