// ArrowReader reads a table through Arrow's C stream interface, which needs no Arrow library. It matches the
// stream's columns to a model's inputs once, from the schema, and then turns each chunk into a Table.
// column_decoder.h converts the values.

#include <fmt/format.h>

#include <limits>
#include <span>
#include <utility>

#include "core/column_match.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "io/arrow/column_decoder.h"
#include "modelkeep/arrow.h"

namespace modelkeep {
namespace {

void expect_open(const ArrowArrayStream* stream) {
  if (stream == nullptr || stream->release == nullptr)
    throw InvalidInput("the Arrow stream has already been read or released");
}

void expect_success(ArrowArrayStream& stream, int code) {
  if (code == 0) return;
  const char* message = stream.get_last_error(&stream);
  throw InvalidInput(fmt::format("the Arrow stream failed: {}",
                                 message != nullptr ? message : std::generic_category().message(code)));
}

/// "+s" is Arrow's code for a struct, whose children are the columns. Any other stream is a single column.
bool holds_records(const ArrowSchema& schema) { return std::string_view(schema.format) == "+s"; }

std::vector<const ArrowSchema*> column_schemas(const ArrowSchema& schema) {
  if (!holds_records(schema)) return {&schema};
  return {schema.children, schema.children + schema.n_children};
}

std::string heading_of(const ArrowSchema* schema) { return schema->name == nullptr ? "" : schema->name; }

Tensor missing_numbers(std::size_t count) {
  return Tensor(std::vector(count, std::numeric_limits<double>::quiet_NaN()));
}

}  // namespace

class ArrowReader::State {
 public:
  State(ArrowArrayStream* stream, const Inputs& inputs) {
    expect_open(stream);
    static_cast<ArrowArrayStream&>(stream_) = *stream;
    stream->release = nullptr;
    expect_success(stream_, stream_.get_schema(&stream_, &schema_));
    schemas_ = column_schemas(schema_);
    std::vector<std::string> headings;
    for (const ArrowSchema* schema : schemas_) headings.push_back(heading_of(schema));
    for (const std::optional<std::size_t> position : match_columns(inputs, headings)) {
      Wanted& wanted = wanted_.emplace_back(Wanted{.position = position});
      const ColumnSpec input = inputs.columns.empty() ? ColumnSpec{} : inputs.columns[wanted_.size() - 1];
      wanted.name = input.name;
      wanted.heading = position ? headings[*position] : input.name;
      const TimeInput* const time = time_of(input);
      if (position && time != nullptr && arrow::time_unit(*schemas_[*position])) wanted.time = *time;
      if (position && !wanted.time) check_type(wanted, input.type);
    }
    // A model without names gets the table's own, so that errors can name a column.
    if (has_names(inputs.columns)) return;
    for (Wanted& wanted : wanted_) wanted.name = wanted.heading;
  }

  Table next() {
    rows_before_ += std::exchange(latest_rows_, 0);
    std::shared_ptr<arrow::Owned<ArrowArray>> chunk;
    while (!ended_ && latest_rows_ == 0) {
      check_cancelled();
      chunk = std::make_shared<arrow::Owned<ArrowArray>>();
      expect_success(stream_, stream_.get_next(&stream_, chunk.get()));
      ended_ = chunk->release == nullptr;
      if (!ended_) latest_rows_ = checked_length(*chunk);
    }
    std::optional<Tensor> absent;
    std::vector<Column> columns;
    for (const Wanted& wanted : wanted_) {
      if (wanted.position && !ended_) {
        columns.push_back(read_column(wanted, chunk));
        continue;
      }
      if (!absent) absent = missing_numbers(latest_rows_);
      columns.push_back({wanted.name, *absent});
    }
    return Table(std::move(columns));
  }

  [[nodiscard]] InvalidInput locate(const InvalidCell& error) const {
    if (error.column() >= wanted_.size()) return InvalidInput(error.what());
    return InvalidInput(error.problem(),
                        {.field = fmt::format("row {}, column {}", rows_before_ + error.row(),
                                              in_quotes(wanted_[error.column()].heading))});
  }

 private:
  /// One column of the result.
  struct Wanted {
    /// Its position in the stream; empty if it is not read.
    std::optional<std::size_t> position = {};
    std::string name = {};
    std::string heading = {};
    /// Set if the column has dates or durations, and the model takes them.
    std::optional<TimeInput> time = {};
  };

  /// An unused column is read only if it holds numbers, whose dtype can decide the precision of a step.
  void check_type(Wanted& wanted, ColumnType type) const {
    const ArrowSchema& schema = *schemas_[*wanted.position];
    const ColumnType found = arrow::column_type(schema);
    if (type == ColumnType::unused) {
      if (found != ColumnType::number) wanted.position.reset();
    } else if (found == ColumnType::unused) {
      throw InvalidInput(expected_found("numbers or text", arrow::type_text(schema)),
                         {.field = "column " + in_quotes(wanted.heading)});
    }
  }

  [[nodiscard]] std::size_t checked_length(const ArrowArray& chunk) const {
    if (chunk.length < 0 || chunk.offset < 0 ||
        (holds_records(schema_) && chunk.n_children != schema_.n_children))
      throw InvalidInput("a chunk of the Arrow stream does not fit its schema");
    return static_cast<std::size_t>(chunk.length);
  }

  [[nodiscard]] Column read_column(const Wanted& wanted,
                                   const std::shared_ptr<const ArrowArray>& chunk) const {
    const arrow::ColumnChunk rows =
        holds_records(schema_)
            ? arrow::ColumnChunk{*chunk->children[*wanted.position], static_cast<std::size_t>(chunk->offset),
                                 latest_rows_, chunk.get()}
            : arrow::ColumnChunk{*chunk, 0, latest_rows_};
    try {
      const ArrowSchema& schema = *schemas_[*wanted.position];
      Column column = wanted.time ? arrow::decode_times(schema, rows, *wanted.time)
                                  : arrow::decode_column(schema, rows, chunk);
      column.name = wanted.name;
      return column;
    } catch (InvalidInput& error) {
      error.relocate({.field = "column " + in_quotes(wanted.heading)});
      throw;
    }
  }

  arrow::Owned<ArrowArrayStream> stream_;
  arrow::Owned<ArrowSchema> schema_;
  std::vector<const ArrowSchema*> schemas_;
  std::vector<Wanted> wanted_;
  std::size_t rows_before_ = 0;
  std::size_t latest_rows_ = 0;
  bool ended_ = false;
};

ArrowReader::ArrowReader(ArrowArrayStream* stream, const Inputs& inputs)
    : state_(std::make_unique<State>(stream, inputs)) {}
ArrowReader::~ArrowReader() = default;

std::vector<ColumnSpec> ArrowReader::columns_of(ArrowArrayStream* stream) {
  expect_open(stream);
  arrow::Owned<ArrowSchema> schema;
  expect_success(*stream, stream->get_schema(stream, &schema));
  std::vector<ColumnSpec> columns;
  for (const ArrowSchema* column : column_schemas(schema))
    columns.push_back({heading_of(column), arrow::column_type(*column)});
  return columns;
}

Table ArrowReader::next() { return state_->next(); }
InvalidInput ArrowReader::locate(const InvalidCell& error) const { return state_->locate(error); }

}  // namespace modelkeep
