// This file is compiled with -mavx2. It must include nothing with inline functions that other files share,
// or the linker could give their AVX2 form to a CPU that lacks it.
#ifdef __x86_64__

#define XXH_INLINE_ALL
#include "io/xxh3_table.h"

constinit const modelkeep::Xxh3 modelkeep::xxh3_avx2 = xxh3_of_this_file;

#endif
