// The CSV export: a row for each value of a model, under a "term" that is its path and position, such as
// coefficients[0][age]. It is for reading in a spreadsheet, and cannot be loaded again.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/dtype.h"
#include "core/saved_state.h"
#include "core/text.h"
#include "formats/format.h"
#include "io/csv/writer.h"
#include "io/elements.h"
#include "io/hex.h"
#include "io/leaves.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

/// In these fields the last axis runs over the model's inputs, so a term shows the input's name and not its
/// number.
constexpr auto fields_by_input = std::to_array<std::string_view>(
    {"coefficients", "centers", "components", "class_means", "mean", "variance", "center", "scale", "offset",
     "max_abs", "data_min", "data_max"});

/// A tensor's name is repeated on the row of each value, so a huge name could make the export far larger than
/// the model.
constexpr std::size_t max_term_bytes = 1024;

class TermWriter {
 public:
  TermWriter(const Model& model, ByteSink& sink)
      : inputs_(model.inputs().columns), sink_(sink), progress_(model.fields()) {}

  void write(const std::string& path, const Value& leaf) {
    switch (leaf.type()) {
      case ValueType::null: return number_row(path, "");
      case ValueType::number: return number_row(path, exact_text(leaf.number()));
      case ValueType::text: return text_row(path, leaf.text());
      case ValueType::bytes: return text_row(path, "0x" + to_hex(text_of(leaf.bytes())));
      case ValueType::tensor: return write_tensor(path, as_real(leaf.tensor()));
      default: return number_row(path, value_text(leaf));
    }
  }

  void text_row(std::string_view term, std::string_view text) {
    std::string cell;
    csv::append_text(text, cell);
    number_row(term, cell);
  }

 private:
  void number_row(std::string_view term, std::string_view cell) {
    if (term.size() > max_term_bytes) {
      throw UnsupportedFormat(fmt::format(
          "the name {} is longer than the {} bytes that a CSV row may start with; JSON can hold it",
          in_quotes(term), max_term_bytes));
    }
    row_.clear();
    csv::append_text(term, row_);
    (row_ += ',') += cell;
    sink_.write_text(row_ += '\n');
  }

  [[nodiscard]] bool runs_over_inputs(std::string_view path, const TensorView& tensor) const {
    return std::ranges::count(fields_by_input, path) > 0 && tensor.rank() > 0 &&
           tensor.shape().back() == inputs_.size() &&
           std::ranges::none_of(inputs_, &std::string::empty, &ColumnSpec::name);
  }

  void write_tensor(const std::string& path, const TensorView& tensor) {
    if (tensor.dtype() != DType::text && !is_real(tensor.dtype())) {
      throw UnsupportedFormat("CSV cannot hold " + tensor_text(tensor), {.field = path});
    }
    const bool named = runs_over_inputs(path, tensor);
    std::string term;
    for (std::size_t index = 0; index < tensor.size(); ++index) {
      term = path;
      const Shape position = position_of(index, tensor.shape());
      for (const std::size_t& at : position) {
        term += '[' + (named && &at == &position.back() ? inputs_[at].name : std::to_string(at)) + ']';
      }
      if (tensor.dtype() == DType::text) {
        text_row(term, tensor.values<std::string>()[index]);
      } else {
        number_row(term, exact_text(tensor, index));
      }
      progress_.advance();
    }
  }

  const std::vector<ColumnSpec>& inputs_;
  ByteSink& sink_;
  ElementProgress progress_;
  std::string row_;
};

void encode_csv(const Model& model, const SaveOptions& options, ByteSink& sink) {
  if (!options.version.empty()) throw UnsupportedFormat("the CSV export has no versions");
  TermWriter writer(model, sink);
  writer.text_row("term", "value");
  writer.text_row("kind", model.kind());
  // A tie is stored as a route, whose numbers would pass for the tensor's values.
  for_each_leaf(model.kind() == "record" ? saved_state::shown_fields(model.fields()) : model.fields(),
                [&](const std::string& path, const Value& leaf) { writer.write(path, leaf); });
}

}  // namespace

Format csv_format() { return {.name = "csv", .extension = ".csv", .encode = encode_csv}; }

}  // namespace modelkeep
