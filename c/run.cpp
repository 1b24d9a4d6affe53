// Running a model on a matrix, a table or an Arrow stream.

#include <cstddef>
#include <memory>

#include "arguments.h"
#include "array.h"
#include "call.h"
#include "handle.h"
#include "modelkeep/arrow.h"
#include "rows.h"

// As Arrow's specification defines it. It is needed to release a stream that a failed call never read.
struct ArrowSchema;
struct ArrowArray;
struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema*);
  int (*get_next)(ArrowArrayStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

namespace modelkeep::c {
namespace {

/// The columns that a method takes. Those of inverse_transform have no names.
const Inputs& inputs_of(const Model& model, std::string_view method) {
  static const Inputs in_order;
  return method == "inverse_transform" ? in_order : model.inputs();
}

/// `read` gives the rows, or a reader of them. It is called only once the other arguments have been checked.
template <class Read>
modelkeep_code run(const modelkeep_model* handle, const char* method, const Read& read, Container container,
                   const modelkeep_run_options* options, modelkeep_array** answer,
                   modelkeep_report** report) noexcept {
  clear(answer);
  return guarded(report, [&](Call& call) {
    required(answer, "answer");
    const Model& model = required(handle, "model")->model;
    const std::string_view name = required(method, "method");
    const std::size_t first_size = offsetof(modelkeep_run_options, threads) + sizeof(std::size_t);
    const WorkOptions work = call.work(read_options(options, first_size).threads);
    auto rows = read();
    try {
      if constexpr (std::derived_from<decltype(rows), TableReader>) {
        *answer = std::make_unique<Array>(model.run(name, rows, work)).release();
      } else {
        *answer = std::make_unique<Array>(model.run(name, {rows, container}, work)).release();
      }
    } catch (const InvalidCell& error) {
      const std::vector<ColumnSpec>& columns = inputs_of(model, name).columns;
      throw with_name(error, error.column() < columns.size() ? columns[error.column()].name : "");
    }
  });
}

}  // namespace
}  // namespace modelkeep::c

using namespace modelkeep::c;
using modelkeep::Container;

modelkeep_code modelkeep_run_matrix(const modelkeep_model* model, const char* method, modelkeep_dtype dtype,
                                    const void* values, const size_t* shape, size_t rank,
                                    const modelkeep_run_options* options, modelkeep_array** answer,
                                    modelkeep_report** report) {
  const auto read = [&] { return matrix_of(dtype, values, shape, rank); };
  return run(model, method, read, Container::plain, options, answer, report);
}

modelkeep_code modelkeep_run_table(const modelkeep_model* model, const char* method,
                                   const modelkeep_column* columns, size_t column_count, size_t rows,
                                   const modelkeep_run_options* options, modelkeep_array** answer,
                                   modelkeep_report** report) {
  const auto read = [&] { return table_of(elements(columns, column_count, "columns"), rows); };
  // As in a data frame, each column keeps its own dtype, and no text is taken to have lost its spaces.
  return run(model, method, read, Container::data_frame, options, answer, report);
}

modelkeep_code modelkeep_run_arrow(const modelkeep_model* model, const char* method, ArrowArrayStream* stream,
                                   const modelkeep_run_options* options, modelkeep_array** answer,
                                   modelkeep_report** report) {
  const auto read = [&] {
    return modelkeep::ArrowReader(required(stream, "stream"), inputs_of(model->model, method));
  };
  const modelkeep_code code = run(model, method, read, Container::arrow, options, answer, report);
  if (stream != nullptr && stream->release != nullptr) stream->release(stream);
  return code;
}
