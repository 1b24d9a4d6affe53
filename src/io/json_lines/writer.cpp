#include "io/json_lines/writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <unordered_map>

#include "core/dtype.h"
#include "core/number_text.h"
#include "core/parallel.h"
#include "core/sizes.h"
#include "core/work_scope.h"
#include "io/atomic_file.h"
#include "io/json_text.h"
#include "modelkeep/json_lines.h"

namespace modelkeep {
namespace {

constexpr std::size_t cells_per_share = 2048;

bool is_plain_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte >= ' ' && byte < 0x7F; });
}

void append_json(std::string& out, std::string_view json) {
  if (is_plain_ascii(json)) {
    out += json;
  } else {
    out += printable_json(std::string(json));
  }
}

void append_string(std::string& out, std::string_view text) {
  if (is_plain_ascii(text)) return append_json_string(out, text);
  out += printable_json_string(text);
}

/// A whole number keeps its ".0", so that a typed reader finds the same type in every line.
template <class Real>
void append_real(std::string& out, Real number) {
  if (!std::isfinite(number)) {
    out += std::isnan(number) ? "null" : number > 0 ? "1e999" : "-1e999";
    return;
  }
  std::array<char, max_number_chars> digits;
  const std::string_view text(digits.data(), put_number(number, digits.data()));
  out += text;
  if (std::ranges::none_of(text, [](char letter) { return letter == '.' || letter == 'e'; })) out += ".0";
}

void append_cell(std::string& out, const Column& column, std::size_t row, bool is_json) {
  const Tensor& values = column.values;
  const DType dtype = values.dtype();
  if (dtype == DType::f64) return append_real(out, values.values<double>()[row]);
  if (dtype == DType::f32) return append_real(out, values.values<float>()[row]);
  if (dtype == DType::text) {
    const std::string& text = values.values<std::string>()[row];
    if (column.missing.empty() || !column.missing[row])
      return is_json ? append_json(out, text) : append_string(out, text);
    out += "null";
  } else if (dtype == DType::boolean || is_integer(dtype)) {
    std::array<char, max_number_chars> digits;
    out += std::string_view(digits.data(), element_writer(dtype)(values, row, digits.data()));
  } else {
    double number = 0;
    copy_as_doubles(values, row, {&number, 1});
    append_real(out, number);
  }
}

/// What stands before each column's value: a brace or a comma, and its key. A reader of JSON keeps only one
/// value of a repeated key, so no key repeats.
std::vector<std::string> openings_of(const std::vector<Column>& columns) {
  std::unordered_map<std::string, std::size_t> repeats = {{"error", 0}};
  std::vector<std::string> openings;
  for (const Column& column : columns) {
    std::string name = column.name;
    while (!repeats.emplace(name, 0).second) name = fmt::format("{}.{}", column.name, ++repeats[column.name]);
    std::string& opening = openings.emplace_back(openings.empty() ? "{" : ",");
    append_string(opening, name);
    opening += ':';
  }
  return openings;
}

}  // namespace

std::string jsonl::error_line(const std::vector<Column>& copied, std::string_view message) {
  std::string line;
  const std::vector<std::string> openings = openings_of(copied);
  for (std::size_t i = 0; i < copied.size(); ++i) append_cell(line += openings[i], copied[i], 0, true);
  line += copied.empty() ? R"({"error":)" : R"(,"error":)";
  append_string(line, message);
  return line += "}\n";
}

std::string to_json_lines(const Table& table, std::size_t json_columns, const WorkOptions& work) {
  const WorkScope scope(work);
  const std::vector<Column>& columns = table.columns();
  const std::vector<std::string> openings = openings_of(columns);
  const std::size_t share_rows = ceil_div(cells_per_share, columns.size() + 1);
  std::vector<std::string> shares(ceil_div(table.rows(), share_rows));
  parallel_for(table.rows(), share_rows, [&](std::size_t begin, std::size_t end) {
    std::string out;
    for (std::size_t row = begin; row < end; ++row) {
      for (std::size_t i = 0; i < columns.size(); ++i)
        append_cell(out += openings[i], columns[i], row, i < json_columns);
      out += "}\n";
    }
    shares[begin / share_rows] = std::move(out);
  });
  if (shares.size() == 1) return std::move(shares.front());
  std::size_t size = 0;
  for (const std::string& share : shares) size += share.size();
  std::string lines;
  lines.reserve(size);
  for (const std::string& share : shares) lines += share;
  return lines;
}

void write_json_lines(const std::filesystem::path& path, const std::function<Table()>& next,
                      std::size_t json_columns, const WorkOptions& work) {
  const WorkScope scope(work);
  write_atomically(path, true, [&](ByteSink& sink) {
    for (Table block = next(); block.rows() > 0; block = next())
      sink.write_text(to_json_lines(block, json_columns));
  });
}

}  // namespace modelkeep
