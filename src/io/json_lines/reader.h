#pragma once

// JsonLinesReader puts the parts of this folder together. It takes the lines that have arrived
// (line_input.h) and shares them among the threads. Each line is parsed (line_parser.h), its keys are matched
// to the inputs (keys.h), and its values go into columns (block_builder.h). A bad line does not end the
// batch: it is noted beside the rows, so that `next` can stop there and `serve` can answer it and go on.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/json_lines/block_builder.h"
#include "io/json_lines/keys.h"
#include "io/json_lines/line_input.h"
#include "modelkeep/json_lines.h"

namespace modelkeep {
namespace jsonl {

struct Refusal {
  /// The line's index in its batch.
  std::size_t line;
  InvalidInput error;
};

/// Lines that were read together.
struct Batch {
  /// There are none at the end of the input.
  std::span<const Line> lines = {};
  std::uint64_t lines_before = 0;
  Table rows = {};
  /// The index in `lines` of each row.
  std::vector<std::size_t> line_of_row = {};
  /// In the order of their lines.
  std::vector<Refusal> refusals = {};
};

/// What reading does at a line that gives no row.
enum class BadLines : bool {
  /// It skips a blank line, and ends the batch at any other.
  stop,
  /// It notes each as refused.
  go_on,
};

}  // namespace jsonl

class [[gnu::visibility("hidden")]] JsonLinesReader::State {
 public:
  State(std::unique_ptr<ByteInput> bytes, std::string name, const JsonLinesOptions& options);

  /// The next batch, which is valid until the next call.
  const jsonl::Batch& read(jsonl::BadLines bad_lines);
  /// Says that the latest batch gave a good row. Until then, a model without names is read one line at a
  /// time, and each line's own keys are taken for its inputs.
  void keep_keys();

  [[nodiscard]] Table next();
  /// An error about a cell, with only its key for a place.
  [[nodiscard]] InvalidInput with_key(const InvalidCell& error) const;
  /// The error with the number of a line of the latest batch in front of its field.
  [[nodiscard]] InvalidInput at_line(std::size_t line, const Error& error, std::string file) const;
  [[nodiscard]] InvalidInput locate(const InvalidCell& error) const;
  /// One row with the copied keys of a line of the latest batch, as far as they can be read.
  [[nodiscard]] std::vector<Column> copied_from(std::size_t line);
  [[nodiscard]] const jsonl::Wanted& wanted() const { return wanted_; }
  [[nodiscard]] const WorkOptions& work() const { return work_; }

 private:
  /// What one thread needs to read its share of a batch.
  struct Worker {
    explicit Worker(const jsonl::Wanted& wanted) : matcher(wanted) {}
    jsonl::LineParser parser;
    jsonl::KeyMatcher matcher;
    std::vector<std::size_t> kept;
    std::vector<jsonl::Refusal> refusals;
  };

  void follow_first_line(jsonl::BadLines bad_lines);
  void read_lines(jsonl::BadLines bad_lines);
  void read_share(Worker& worker, std::size_t begin, std::size_t end, jsonl::BadLines bad_lines,
                  jsonl::BlockBuilder& builder) const;

  std::string name_;
  WorkOptions work_;
  jsonl::Wanted wanted_;
  jsonl::LineInput input_;
  bool has_keys_ = wanted_.keys_are != jsonl::Wanted::Keys::of_first_line;
  bool has_had_rows_ = false;
  std::deque<Worker> workers_;
  /// For the lines that are looked at outside the workers.
  jsonl::LineParser parser_;
  jsonl::Batch batch_;
};

}  // namespace modelkeep
