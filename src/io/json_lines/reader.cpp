#include "io/json_lines/reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/error_place.h"
#include "core/parallel.h"
#include "core/sizes.h"
#include "core/text.h"
#include "core/work_scope.h"

namespace modelkeep {
namespace {

constexpr std::size_t batch_cells = std::size_t{256} << 10U;
constexpr std::size_t batch_lines = 16384;
/// Fewer bytes than this are parsed sooner than another thread wakes.
constexpr std::size_t min_share_bytes = std::size_t{32} << 10U;
/// A parser keeps the memory that its longest line needed, so those that met more than this are let go.
constexpr std::size_t unusual_batch_bytes = std::size_t{4} << 20U;

/// The constructor may warn of the keys that were listed.
jsonl::Wanted wanted_for(const JsonLinesOptions& options) {
  const WorkScope scope(options.work);
  return jsonl::Wanted(options);
}

}  // namespace

JsonLinesReader::State::State(std::unique_ptr<ByteInput> bytes, std::string name,
                              const JsonLinesOptions& options)
    : name_(std::move(name)), work_(options.work), wanted_(wanted_for(options)), input_(std::move(bytes)) {}

const jsonl::Batch& JsonLinesReader::State::read(jsonl::BadLines bad_lines) {
  const WorkScope scope(work_);
  batch_ = {.lines_before = batch_.lines_before + batch_.lines.size()};
  const std::size_t width = wanted_.inputs.size() + wanted_.copied.size();
  try {
    batch_.lines =
        input_.next(has_keys_ ? std::clamp<std::size_t>(batch_cells / (width + 1), 1, batch_lines) : 1);
  } catch (Error& error) {
    name_file(error, name_);
    throw;
  }
  if (has_keys_ || batch_.lines.empty()) {
    read_lines(bad_lines);
  } else {
    follow_first_line(bad_lines);
  }
  return batch_;
}

void JsonLinesReader::State::follow_first_line(jsonl::BadLines bad_lines) {
  if (bad_lines == jsonl::BadLines::stop && is_blank(batch_.lines.front())) return;
  workers_.clear();
  try {
    parser_.parse(batch_.lines.front());
    wanted_.follow(parser_);
  } catch (const InvalidInput& error) {
    batch_.refusals.push_back({0, error});
    return;
  }
  read_lines(bad_lines);
}

void JsonLinesReader::State::keep_keys() {
  if (std::exchange(has_keys_, true) || wanted_.keys_are == jsonl::Wanted::Keys::none ||
      wanted_.keys.size() < 2)
    return;
  std::vector<std::string> keys;
  for (const ColumnSpec& key : wanted_.keys) keys.push_back(in_quotes(key.name));
  const WorkScope scope(work_);
  warn(fmt::format("the model has no column names, so it takes {} in this order; --columns sets the order",
                   listing(keys, "and")));
}

void JsonLinesReader::State::read_lines(jsonl::BadLines bad_lines) {
  const std::size_t count = batch_.lines.size();
  std::size_t bytes = 0;
  for (const jsonl::Line& line : batch_.lines) bytes += line.text.size();
  const std::size_t shares =
      bytes < 2 * min_share_bytes ? 1 : std::min(bytes / min_share_bytes, 4 * thread_count());
  const std::size_t share_lines = std::max<std::size_t>(ceil_div(count, shares), 1);
  const std::size_t busy = ceil_div(count, share_lines);
  while (workers_.size() < busy) workers_.emplace_back(wanted_);

  jsonl::BlockBuilder builder(wanted_, count);
  parallel_for(count, share_lines, [&](std::size_t begin, std::size_t end) {
    read_share(workers_[begin / share_lines], begin, end, bad_lines, builder);
  });
  for (std::size_t i = 0; i < busy && (bad_lines == jsonl::BadLines::go_on || batch_.refusals.empty()); ++i) {
    const Worker& worker = workers_[i];
    batch_.line_of_row.insert(batch_.line_of_row.end(), worker.kept.begin(), worker.kept.end());
    batch_.refusals.insert(batch_.refusals.end(), worker.refusals.begin(), worker.refusals.end());
  }
  batch_.rows = std::move(builder).finish(batch_.line_of_row);
  if (bytes > unusual_batch_bytes) workers_.clear();
}

void JsonLinesReader::State::read_share(Worker& worker, std::size_t begin, std::size_t end,
                                        jsonl::BadLines bad_lines, jsonl::BlockBuilder& builder) const {
  worker.kept.clear();
  worker.refusals.clear();
  for (std::size_t index = begin; index < end; ++index) {
    const jsonl::Line& line = batch_.lines[index];
    if (bad_lines == jsonl::BadLines::stop && !line.text.starts_with('{') && is_blank(line)) continue;
    try {
      worker.parser.parse(line);
      builder.put(index, worker.parser, worker.matcher.match(worker.parser));
      worker.kept.push_back(index);
    } catch (const InvalidInput& error) {
      worker.refusals.push_back({index, error});
      if (bad_lines == jsonl::BadLines::stop) return;
    }
  }
}

Table JsonLinesReader::State::next() {
  while (batch_.refusals.empty()) {
    read(jsonl::BadLines::stop);
    if (batch_.rows.rows() > 0) {
      keep_keys();
      has_had_rows_ = true;
      return batch_.rows;
    }
    if (!batch_.lines.empty()) continue;
    const WorkScope scope(work_);
    if (!std::exchange(has_had_rows_, true)) warn(name_ + ": there are no rows");
    return batch_.rows;
  }
  throw at_line(batch_.refusals.front().line, batch_.refusals.front().error, name_);
}

InvalidInput JsonLinesReader::State::with_key(const InvalidCell& error) const {
  return InvalidInput(error.problem(),
                      {.field = error.column() < wanted_.keys.size() ? wanted_.label(error.column()) : ""});
}

InvalidInput JsonLinesReader::State::at_line(std::size_t line, const Error& error, std::string file) const {
  const std::string& field = error.place().field;
  return InvalidInput(error.problem(), {.file = std::move(file),
                                        .field = fmt::format("line {}{}{}", batch_.lines_before + line + 1,
                                                             field.empty() ? "" : ", ", field)});
}

InvalidInput JsonLinesReader::State::locate(const InvalidCell& error) const {
  if (error.row() >= batch_.line_of_row.size()) return InvalidInput(error.what(), {.file = name_});
  return at_line(batch_.line_of_row[error.row()], with_key(error), name_);
}

std::vector<Column> JsonLinesReader::State::copied_from(std::size_t line) {
  if (wanted_.copied.empty()) return {};
  try {
    parser_.parse(batch_.lines[line]);
  } catch (const InvalidInput&) {
    return {};
  }
  std::vector<Column> columns;
  const auto positions = find_copied(wanted_, parser_);
  for (std::size_t i = 0; i < positions.size(); ++i) {
    if (const auto position = positions[i])
      columns.push_back({wanted_.copied[i], Tensor(std::vector{parser_.json_of(*position)})});
  }
  return columns;
}

JsonLinesReader::JsonLinesReader(const std::filesystem::path& path, const JsonLinesOptions& options)
    : state_(std::make_unique<State>(input_from(path),
                                     path == "/dev/stdin" ? "standard input" : path.string(), options)) {}
JsonLinesReader::JsonLinesReader(std::istream& input, std::string name, const JsonLinesOptions& options)
    : state_(std::make_unique<State>(input_from(input), std::move(name), options)) {}
JsonLinesReader::~JsonLinesReader() = default;

Table JsonLinesReader::next() { return state_->next(); }
InvalidInput JsonLinesReader::locate(const InvalidCell& error) const { return state_->locate(error); }
std::size_t JsonLinesReader::copied_columns() const noexcept { return state_->wanted().copied.size(); }

}  // namespace modelkeep
