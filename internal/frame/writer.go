package frame

// Writer gathers records into frames.
type Writer struct {
	buf    []byte // room for a header, then records
	size   int
	packer *Packer
	emit   func(frame []byte) error
}

// NewWriter returns a writer of frames of about size bytes, which is at most Size.
// emit must not keep a frame.
func NewWriter(size int, packer *Packer, emit func(frame []byte) error) *Writer {
	return &Writer{size: size, packer: packer, emit: emit}
}

// Write adds a record.
func (w *Writer) Write(key, value []byte) error {
	if need := len(key) + len(value) + RecordOverhead; need > cap(w.buf)-len(w.buf) {
		return w.writeBeyondBuffer(key, value, need)
	}
	w.buf = AppendRecord(w.buf, key, value)
	return nil
}

func (w *Writer) writeBeyondBuffer(key, value []byte, need int) error {
	if need > MaxRecord+RecordOverhead {
		return ErrRecordTooLarge
	}
	if len(w.buf)+need > w.size {
		if err := w.Flush(); err != nil {
			return err
		}
	}
	if headerSize+need > w.size {
		// An outsize record gets a frame of its own, and leaves no outsize buffer behind.
		return w.emit(w.packer.pack(AppendRecord(make([]byte, headerSize, headerSize+need), key, value)))
	}
	// The buffer grows by steps, since most of a small job's blocks hold a few records.
	if used := max(len(w.buf), headerSize); used+need > cap(w.buf) {
		grown := make([]byte, used, min(8*(used+need), w.size))
		copy(grown, w.buf)
		w.buf = grown
	}
	w.buf = AppendRecord(w.buf, key, value)
	return nil
}

// Flush emits the records that are waiting, if there are any.
func (w *Writer) Flush() error {
	if len(w.buf) <= headerSize {
		return nil
	}
	frame := w.packer.pack(w.buf)
	w.buf = w.buf[:headerSize]
	return w.emit(frame)
}
