#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "modelkeep/esn.h"
#include "modelkeep/model.h"

namespace modelkeep::cli {

/// `count` rows from `first` on.
[[nodiscard]] Table slice(const Table& table, std::size_t first, std::size_t count);

/// Runs a model's methods on one block of a table after another, and gives their output as named columns.
/// A reservoir's state carries over from block to block.
class Answers {
 public:
  Answers(Model model, std::vector<std::string> methods, bool keep_state, WorkOptions work);

  /// How many rows like those of `inputs` to pass at once, so that the output stays a few megabytes.
  [[nodiscard]] std::size_t rows_at_once(const Table& inputs);
  [[nodiscard]] std::vector<Column> run(const Table& inputs);
  /// Generates at most `steps` rows from where a reservoir stands.
  [[nodiscard]] Table generate(std::size_t steps);

 private:
  void append_columns(const std::string& method, const Tensor& output, std::size_t rows,
                      std::vector<Column>& columns) const;

  Model model_;
  std::vector<std::string> methods_;
  WorkOptions work_;
  /// One for each method, if the model is a reservoir.
  std::vector<Esn> reservoirs_;
  std::optional<std::size_t> output_width_;
};

}  // namespace modelkeep::cli
