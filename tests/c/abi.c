/* The ABI of libmodelkeep_c.so.1, as programs that are already built depend on it. This file compiles only
 * while the header agrees with it, so add to it and change nothing. It is both C99 and C++. */

#include <modelkeep/c.h>

#define JOIN(a, b) a##b
#define NAMED(line) JOIN(check_, line)
#define CHECK(condition) typedef char NAMED(__LINE__)[(condition) ? 1 : -1]

/* Every member starts on a word, and so the offsets hold for 32 and 64 bits. */
#define WORD sizeof(void*)
#define AT(type, member, word, size) \
  CHECK(offsetof(type, member) == (word) * WORD && sizeof(((type*)0)->member) == (size))

CHECK(sizeof(modelkeep_code) == 4 && sizeof(modelkeep_dtype) == 4);
CHECK(MODELKEEP_OK == 0 && MODELKEEP_IO_ERROR == 1 && MODELKEEP_UNSUPPORTED_FORMAT == 2);
CHECK(MODELKEEP_CORRUPT_FILE == 3 && MODELKEEP_STRUCTURE_MISMATCH == 4 && MODELKEEP_SHAPE_MISMATCH == 5);
CHECK(MODELKEEP_INVALID_INPUT == 6 && MODELKEEP_INVALID_CELL == 7 && MODELKEEP_OUT_OF_MEMORY == 8);
CHECK(MODELKEEP_OTHER_ERROR == 9);
CHECK(MODELKEEP_UNUSED == 0 && MODELKEEP_F64 == 1 && MODELKEEP_F32 == 2 && MODELKEEP_I64 == 3);
CHECK(MODELKEEP_U64 == 4 && MODELKEEP_BOOL == 5 && MODELKEEP_TEXT == 6);

/* These two stand in arrays, and so can never grow. */
CHECK(sizeof(modelkeep_text) == 2 * WORD && sizeof(modelkeep_column) == 5 * WORD);
AT(modelkeep_text, data, 0, WORD);
AT(modelkeep_text, size, 1, WORD);
AT(modelkeep_column, name, 0, 2 * WORD);
AT(modelkeep_column, dtype, 2, 4);
AT(modelkeep_column, values, 3, WORD);
AT(modelkeep_column, missing, 4, WORD);

AT(modelkeep_report, error, 0, WORD);
AT(modelkeep_report, row, 1, WORD);
AT(modelkeep_report, warning_count, 2, WORD);
AT(modelkeep_report, warnings, 3, WORD);

AT(modelkeep_array, data, 0, WORD);
AT(modelkeep_array, count, 1, WORD);
AT(modelkeep_array, shape, 2, WORD);
AT(modelkeep_array, rank, 3, WORD);
AT(modelkeep_array, dtype, 4, 4);

AT(modelkeep_description, kind, 0, WORD);
AT(modelkeep_description, method_count, 1, WORD);
AT(modelkeep_description, methods, 2, WORD);
AT(modelkeep_description, input_count, 3, WORD);
AT(modelkeep_description, input_names, 4, WORD);
AT(modelkeep_description, input_types, 5, WORD);
AT(modelkeep_description, classes, 6, WORD);

AT(modelkeep_load_options, size, 0, WORD);
AT(modelkeep_load_options, threads, 1, WORD);
AT(modelkeep_load_options, format, 2, WORD);
AT(modelkeep_load_options, version, 3, WORD);
AT(modelkeep_load_options, type, 4, WORD);
AT(modelkeep_load_options, architecture, 5, WORD);
AT(modelkeep_load_options, rounds, 6, WORD);

AT(modelkeep_run_options, size, 0, WORD);
AT(modelkeep_run_options, threads, 1, WORD);

/* Taking a function's address checks its type, and makes the linker find it. */
#define FUNCTION(result, name, parameters) result(*JOIN(address_of_, name)) parameters = name

FUNCTION(const char*, modelkeep_version, (void));
FUNCTION(void, modelkeep_report_free, (modelkeep_report*));
FUNCTION(void, modelkeep_array_free, (modelkeep_array*));
FUNCTION(void, modelkeep_model_free, (modelkeep_model*));
FUNCTION(void, modelkeep_reservoir_free, (modelkeep_reservoir*));
FUNCTION(int32_t, modelkeep_load,
         (const char*, const modelkeep_load_options*, modelkeep_model**, modelkeep_report**));
FUNCTION(int32_t, modelkeep_load_bytes,
         (const void*, size_t, const modelkeep_load_options*, modelkeep_model**, modelkeep_report**));
FUNCTION(int32_t, modelkeep_verify,
         (const char*, const modelkeep_load_options*, int32_t*, size_t*, modelkeep_report**));
FUNCTION(int32_t, modelkeep_describe,
         (const modelkeep_model*, const modelkeep_description**, modelkeep_report**));
FUNCTION(int32_t, modelkeep_summarize, (const modelkeep_model*, const char**, modelkeep_report**));
FUNCTION(int32_t, modelkeep_run_matrix,
         (const modelkeep_model*, const char*, int32_t, const void*, const size_t*, size_t,
          const modelkeep_run_options*, modelkeep_array**, modelkeep_report**));
FUNCTION(int32_t, modelkeep_run_table,
         (const modelkeep_model*, const char*, const modelkeep_column*, size_t, size_t,
          const modelkeep_run_options*, modelkeep_array**, modelkeep_report**));
FUNCTION(int32_t, modelkeep_run_arrow,
         (const modelkeep_model*, const char*, struct ArrowArrayStream*, const modelkeep_run_options*,
          modelkeep_array**, modelkeep_report**));
FUNCTION(int32_t, modelkeep_reservoir_new,
         (const modelkeep_model*, modelkeep_reservoir**, size_t*, size_t*, modelkeep_report**));
FUNCTION(int32_t, modelkeep_reservoir_step,
         (modelkeep_reservoir*, const double*, size_t, double*, size_t, modelkeep_report**));
FUNCTION(int32_t, modelkeep_reservoir_reset, (modelkeep_reservoir*, modelkeep_report**));

int main(void) { return modelkeep_version()[0] == '\0'; }
