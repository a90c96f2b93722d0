package image

// A Word is one word of a package-level variable.
type Word struct{ Address, Value uintptr }

// VariablePointers returns the words of package-level variables that may point into the heap.
// Other goroutines may be writing to variables that the caller has no interest in, which is why
// the race detector is not told.
//
//go:norace
//go:nocheckptr
func VariablePointers() []Word {
	const firstPage = 1 << 12
	words := make([]Word, 0, 1<<10)
	for _, s := range []section{data, bss} {
		for i, value := range contents[uintptr](s) {
			if value >= firstPage && !IsReadOnly(value) {
				words = append(words, Word{s.start + uintptr(i)*wordSize, value})
			}
		}
	}
	return words
}

// ReadVariable returns the word at addr, or 0 if that is not a word of a package-level variable.
//
//go:norace
func ReadVariable(addr uintptr) uintptr {
	if addr%wordSize != 0 || !IsVariable(addr, wordSize) {
		return 0
	}
	return *(*uintptr)(Pointer(addr))
}
