package image

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"

	"github.com/zeebo/xxh3"
)

// Fingerprint is a cheap and weak relative of Hash, made from the sizes of the sections.
func Fingerprint() uint64 {
	var sizes []byte
	for _, s := range []section{text, rodata, types, data, bss, noptrdata, noptrbss} {
		sizes = binary.AppendUvarint(sizes, uint64(s.end-s.start))
	}
	return xxh3.Hash(sizes)
}

// Hash returns a digest of the executable's file, computed once.
func Hash() (string, error) { return hashOnce() }

var hashOnce = sync.OnceValues(func() (string, error) {
	digest, err := hashExecutable()
	if err != nil {
		return "", fmt.Errorf("reading this program's executable: %w", err)
	}
	return digest, nil
})

func hashExecutable() (string, error) {
	f, err := openExecutable()
	if err != nil {
		return "", err
	}
	defer f.Close()
	h := xxh3.New()
	if _, err := io.Copy(h, f); err != nil {
		return "", err
	}
	sum := h.Sum128().Bytes()
	return hex.EncodeToString(sum[:]), nil
}

func openExecutable() (*os.File, error) {
	if runtime.GOOS == "linux" {
		// This is the running file even after a rebuild has put another at its path.
		return os.Open("/proc/self/exe")
	}
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}
