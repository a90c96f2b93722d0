//go:build integration

package main

import (
	"os"
	"strings"
	"testing"
)

func TestIntegrationEveryJobAgreesOnEveryMaster(t *testing.T) {
	o, err := parseOptions([]string{"--dir", t.TempDir(), "--mb", "2", "--runs", "1", "--spark=false"})
	if err != nil {
		t.Fatal(err)
	}
	var table strings.Builder
	if err := run(&table, o); err != nil {
		t.Fatal(err)
	}
	if rows := strings.Count(table.String(), "Flint local"); rows != len(jobs)*len(flintMasters) {
		t.Errorf("got %d rows:\n%s", rows, &table)
	}
	if left, err := os.ReadDir(o.dir); len(left) != len(jobs) || err != nil {
		t.Errorf("more than the inputs remain: %v, %v", left, err)
	}
}
