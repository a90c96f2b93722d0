#include "go_asm.h"
#include "textflag.h"

// The linker marks where each section starts and ends. Assembly can refer to those symbols, on
// any processor. A Go variable with go:linkname would define them, which shifts the sections:
// built by Go 1.27, such a program crashes before main.
#define SECTION(name, start, end) \
	DATA name+0(SB)/const_wordSize, $start(SB); \
	DATA name+const_wordSize(SB)/const_wordSize, $end(SB); \
	GLOBL name(SB), NOPTR, $section__size

SECTION(·text, runtime·text, runtime·etext)
SECTION(·rodata, runtime·rodata, runtime·erodata)
SECTION(·types, runtime·types, runtime·etypes)
SECTION(·data, runtime·data, runtime·edata)
SECTION(·bss, runtime·bss, runtime·ebss)
SECTION(·noptrdata, runtime·noptrdata, runtime·enoptrdata)
SECTION(·noptrbss, runtime·noptrbss, runtime·enoptrbss)
SECTION(·covctrs, runtime·covctrs, runtime·ecovctrs)
