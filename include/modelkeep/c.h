/* The C API, for C99 and for any language that can call C. Link with libmodelkeep_c, whose ABI is stable: a
 * program that was built against one release runs with every later one. docs/c.md is the guide.
 *
 * Errors. A function that can fail returns a code, and takes a `report` as its last argument. It sets
 * `*report` to NULL if it has nothing to say, and otherwise to the error's message and any warnings, so a
 * call that succeeds may give a report too. Pass NULL to get only the code. A call that fails sets its other
 * results to NULL or 0. No pointer may be NULL unless its comment says so, or it points to no elements.
 *
 * Ownership. The library reads your arguments only during the call. A result that is not `const` is yours:
 * give it to the `_free` function of its type, which also takes NULL. Such results may be freed in any order.
 * A `const` result belongs to the model, and lasts until the model is freed.
 *
 * Threads. Nothing is kept between calls or for a thread, so a coroutine may move from thread to thread. Any
 * number of threads may use one model, array or report at once. A reservoir takes one call at a time. */
#ifndef MODELKEEP_C_H
#define MODELKEEP_C_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
/* NOLINTBEGIN(modernize-use-using, readability-identifier-naming) */

/* The release of the library, such as "0.1.0". */
const char* modelkeep_version(void);

/* ---- Errors and warnings ---- */

/* Later releases may add codes, so take any but MODELKEEP_OK as a failure. */
typedef int32_t modelkeep_code;
enum {
  MODELKEEP_OK = 0,
  MODELKEEP_IO_ERROR = 1,           /* The operating system refused to open or read a file. */
  MODELKEEP_UNSUPPORTED_FORMAT = 2, /* The file is no model, or is too new for this release. */
  MODELKEEP_CORRUPT_FILE = 3,       /* The file is damaged. */
  MODELKEEP_STRUCTURE_MISMATCH = 4, /* The model is sound, but is not of the sort that was asked for. */
  MODELKEEP_SHAPE_MISMATCH = 5,     /* The rows, or some weights, have the wrong shape. */
  MODELKEEP_INVALID_INPUT = 6,      /* An argument is wrong, such as a NULL, a method or a column. */
  MODELKEEP_INVALID_CELL = 7,       /* The model cannot take one of the values. */
  MODELKEEP_OUT_OF_MEMORY = 8,
  MODELKEEP_OTHER_ERROR = 9
};

/* What a call has to say, in UTF-8 that is safe to print. It is read-only, and may gain members. */
typedef struct modelkeep_report {
  /* What went wrong and where, or NULL if the call succeeded. */
  const char* error;
  /* For MODELKEEP_INVALID_CELL, the row that holds the value, counted from 0. */
  size_t row;
  /* What did not stop the call but deserves a look, such as a category that was not seen in training. */
  size_t warning_count;
  const char* const* warnings;
} modelkeep_report;

void modelkeep_report_free(modelkeep_report* report);

/* ---- Values ---- */

/* `size` bytes of UTF-8, which may include zeros. Text from the library is also followed by a zero. */
typedef struct modelkeep_text {
  const char* data;
  size_t size;
} modelkeep_text;

typedef int32_t modelkeep_dtype;
enum {
  MODELKEEP_UNUSED = 0, /* Stands for an input that the model never reads, and which may be left out. */
  MODELKEEP_F64 = 1,    /* double */
  MODELKEEP_F32 = 2,    /* float */
  MODELKEEP_I64 = 3,    /* int64_t. The library widens narrower integers to this. */
  MODELKEEP_U64 = 4,    /* uint64_t */
  MODELKEEP_BOOL = 5,   /* uint8_t, 0 or 1 */
  MODELKEEP_TEXT = 6    /* modelkeep_text */
};

/* An array from the library, in row-major order. It is read-only, and may gain members. */
typedef struct modelkeep_array {
  /* `count` elements of the type that `dtype` names. It is never NULL. */
  const void* data;
  size_t count;
  /* The length of each of the `rank` axes. */
  const size_t* shape;
  size_t rank;
  modelkeep_dtype dtype;
} modelkeep_array;

void modelkeep_array_free(modelkeep_array* array);

/* ---- Models ---- */

/* A trained model. It never changes. */
typedef struct modelkeep_model modelkeep_model;

/* Most files need no options, and then NULL will do. Otherwise set `size`, the members that you need, and the
 * rest to zero:
 *
 *   modelkeep_load_options options = {.size = sizeof options, .rounds = "best"};
 *
 * Later releases add members at the end. An older library refuses one that it does not know, unless it is
 * zero. */
typedef struct modelkeep_load_options {
  size_t size;
  /* The most threads to use. 0 means one for each CPU that the process may use. */
  size_t threads;
  /* A format's name, such as "xgboost", and its version, such as "0.13", to insist on them. */
  const char* format;
  const char* version;
  /* The type of a RustyML file that has no header, such as "KMeans". For a boosted model with named
   * categories, "codes" makes it take their codes instead. */
  const char* type;
  /* For a network's weights: the path of an architecture file, or its JSON text. */
  const char* architecture;
  /* Which rounds of a boosted model to use: "all", "best" or a number, such as "100". */
  const char* rounds;
} modelkeep_load_options;

/* These open and validate a model of any format. It needs neither the file nor the bytes afterwards. */
modelkeep_code modelkeep_load(const char* path, const modelkeep_load_options* options,
                              modelkeep_model** model, modelkeep_report** report);
modelkeep_code modelkeep_load_bytes(const void* bytes, size_t size, const modelkeep_load_options* options,
                                    modelkeep_model** model, modelkeep_report** report);
void modelkeep_model_free(modelkeep_model* model);

/* Checks a file's structure and checksums, and runs any sample rows that it stores, to see that they still
 * get the answers that they got where the model was trained. `checksummed` is set to 1 if checksums covered
 * every byte, and `replayed_rows` to the number of those rows. Either may be NULL. */
modelkeep_code modelkeep_verify(const char* path, const modelkeep_load_options* options, int32_t* checksummed,
                                size_t* replayed_rows, modelkeep_report** report);

/* What a model takes and gives. It may gain members. */
typedef struct modelkeep_description {
  /* Such as "pipeline" or "kmeans". */
  const char* kind;
  /* The methods that can be run, such as "predict" and "predict_proba". */
  size_t method_count;
  const char* const* methods;
  /* The number of values in a row, or 0 if the model does not fix it. */
  size_t input_count;
  /* The name of each input, or NULL if the model stores none. */
  const modelkeep_text* input_names;
  /* MODELKEEP_F64 for an input that takes numbers, MODELKEEP_TEXT or MODELKEEP_UNUSED. It is NULL if the
   * model stores no names and takes only numbers. */
  const modelkeep_dtype* input_types;
  /* A classifier's labels, in the order of the columns of "predict_proba". NULL for any other model. */
  const modelkeep_array* classes;
} modelkeep_description;

modelkeep_code modelkeep_describe(const modelkeep_model* model, const modelkeep_description** description,
                                  modelkeep_report** report);

/* More about a model, as one JSON object: each input's categories and whether it may be missing, the names of
 * the outputs, who made it, and the user's notes. docs/inspecting.md lists the keys. The first call runs a
 * few made-up rows. */
modelkeep_code modelkeep_summarize(const modelkeep_model* model, const char** json,
                                   modelkeep_report** report);

/* ---- Running a model ----
 *
 * `method` is one of the model's: "predict", "predict_proba", "decision_function", "score_samples",
 * "transform" or "inverse_transform". They mean what they do in scikit-learn. The first axis of `answer` is
 * the rows. */

/* As with modelkeep_load_options, pass NULL or set `size`. Answers do not depend on the number of threads. */
typedef struct modelkeep_run_options {
  size_t size;
  size_t threads;
} modelkeep_run_options;

/* Runs numbers in row-major order, whose `dtype` is MODELKEEP_F64 or MODELKEEP_F32. NaN is a missing value.
 * The shape is {rows, inputs}, or has more axes for a network that takes images or sequences. */
modelkeep_code modelkeep_run_matrix(const modelkeep_model* model, const char* method, modelkeep_dtype dtype,
                                    const void* values, const size_t* shape, size_t rank,
                                    const modelkeep_run_options* options, modelkeep_array** answer,
                                    modelkeep_report** report);

/* One column of a table. */
typedef struct modelkeep_column {
  modelkeep_text name;
  /* Any but MODELKEEP_UNUSED. Give dates and durations as text in ISO 8601: a number would be taken as a
   * count of the unit that the model was fitted with, which is seldom seconds. */
  modelkeep_dtype dtype;
  /* An element for each row. The `data` of a text may be NULL only if it is missing: the empty text is "". */
  const void* values;
  /* NULL, or a byte for each row that is not 0 if the cell is missing. NaN is missing in any case. */
  const uint8_t* missing;
} modelkeep_column;

/* Runs `rows` records of text and numbers. A model that stores names finds its columns by name and ignores
 * the others; any other model takes them in order. Text that is not UTF-8 is a MODELKEEP_INVALID_CELL. */
modelkeep_code modelkeep_run_table(const modelkeep_model* model, const char* method,
                                   const modelkeep_column* columns, size_t column_count, size_t rows,
                                   const modelkeep_run_options* options, modelkeep_array** answer,
                                   modelkeep_report** report);

/* The Arrow C stream interface. The library that makes the stream defines this struct. */
struct ArrowArrayStream;

/* Runs all the rows of a stream, a chunk at a time. Columns are found as in a table, and a null is missing.
 * The stream is released, even if the call fails. */
modelkeep_code modelkeep_run_arrow(const modelkeep_model* model, const char* method,
                                   struct ArrowArrayStream* stream, const modelkeep_run_options* options,
                                   modelkeep_array** answer, modelkeep_report** report);

/* ---- Reservoirs ---- */

/* An echo state network at work. Its state carries the history of one series. */
typedef struct modelkeep_reservoir modelkeep_reservoir;

/* Starts from the state that a trained model of the kind "esn" holds. `input_count` and `output_count` are
 * set to the number of values that a step takes and gives. Either may be NULL. */
modelkeep_code modelkeep_reservoir_new(const modelkeep_model* model, modelkeep_reservoir** reservoir,
                                       size_t* input_count, size_t* output_count, modelkeep_report** report);
/* Advances by one time step and writes to `output`, which may be `input`. Each input must be finite. If it
 * fails, it changes neither the state nor `output`. If it succeeds, it allocates nothing, takes no lock and
 * uses no other thread. */
modelkeep_code modelkeep_reservoir_step(modelkeep_reservoir* reservoir, const double* input,
                                        size_t input_count, double* output, size_t output_count,
                                        modelkeep_report** report);
/* Sets the state to zero, as at the start of a series. */
modelkeep_code modelkeep_reservoir_reset(modelkeep_reservoir* reservoir, modelkeep_report** report);
void modelkeep_reservoir_free(modelkeep_reservoir* reservoir);

/* NOLINTEND(modernize-use-using, readability-identifier-naming) */
#ifdef __cplusplus
}
#endif

#endif
