package frame

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"sync"
)

// A frame's header is little-endian:
//
//	0  CRC-32C of the rest of the frame
//	4  the payload's length as stored
//	8  its length uncompressed
//	12 its Compression
const headerSize = 13

// maxPayload is the largest record, which has a frame to itself.
const maxPayload = MaxRecord + RecordOverhead

// Size is the usual size of a frame: small enough to stay in the processor's cache while it is built.
const Size = 64 << 10

// ErrCorrupt is the error for bytes that are not what was written.
var ErrCorrupt = errors.New("block is corrupt")

// The table is made on first use, which a program without a shuffle never pays for.
var castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })

// Checksum returns the CRC-32C of b.
func Checksum(b []byte) uint32 { return crc32.Checksum(b, castagnoli()) }

// plausible reports whether a header's lengths agree. The checksum can be tested only once the frame
// is in memory, so this is what keeps a damaged length from costing a gigabyte.
func plausible(storedLen, rawLen uint32, c Compression) bool {
	if c == Uncompressed {
		return storedLen == rawLen && rawLen <= maxPayload
	}
	return storedLen < rawLen && rawLen <= maxCompressed
}

// seal fills in the header at the start of frame.
func seal(frame []byte, rawLen int, c Compression) []byte {
	binary.LittleEndian.PutUint32(frame[4:], uint32(len(frame)-headerSize))
	binary.LittleEndian.PutUint32(frame[8:], uint32(rawLen))
	frame[12] = byte(c)
	binary.LittleEndian.PutUint32(frame, Checksum(frame[4:]))
	return frame
}
