package main

import (
	"strings"
	"testing"
)

func TestGoVetIsToldFromAUser(t *testing.T) {
	for line, want := range map[string]bool{
		"-V=full": true, "-flags": true, "/tmp/b001/vet.cfg": true, "-json -flint /tmp/b001/vet.cfg": true,
		"": false, "vet": false, "--version": false, "submit ./program vet.cfg": false, "head vet.cfg": false,
	} {
		if got := isRunByGoVet(strings.Fields(line)); got != want {
			t.Errorf("%q: got %v", line, got)
		}
	}
}

func TestAVetThatCannotCheckSaysWhy(t *testing.T) {
	if got, status := runFlint(t, "vet", "./missing"); status != 1 || !strings.HasPrefix(got, "flint: ") {
		t.Errorf("printed %q with status %d", got, status)
	}
}
