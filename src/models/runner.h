#pragma once

// Takes a caller's rows, in whatever form, to a model's Predictor. It matches a table's columns to the
// model's inputs and gathers them into matrices a block at a time, so that no copy of the whole table is
// made. Blocks run on the thread pool, and their answers are joined in order.

#include <cstddef>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/function_ref.h"
#include "core/sizes.h"
#include "models/block.h"

namespace modelkeep {

/// Runs one method on one or more batches of rows. The model must outlive it.
class Runner {
 public:
  Runner(const Model& model, Method method);

  /// The method's answers. For a `score` that the kind sums itself, one element with the sum.
  [[nodiscard]] Tensor run(const Rows& rows);
  /// Warns once for each column in which the batches so far had categories that the model never saw.
  void warn_of_unseen() const;
  /// Warns, without a count, of each such column that no earlier call of this has named.
  void warn_of_new_unseen();

 private:
  /// Makes the block of the rows from `begin` to `end`, and adds their text to the context.
  using MakeBlock = FunctionRef<Block(std::size_t begin, std::size_t end, BlockContext& context)>;

  struct UnseenTotal {
    std::size_t count = 0;
    std::size_t first_row = any_extent;
    std::string example;
    bool was_named = false;
  };

  Tensor run_tensor(const Rows& rows);
  Tensor run_table(const Rows& rows);
  Tensor run_sparse(const SparseRows& matrix);
  [[nodiscard]] std::size_t block_size(std::size_t count, BlockContext trial, MakeBlock make) const;
  Tensor run_blocks(std::size_t count, const BlockContext& start, MakeBlock make);
  Tensor run_block(std::size_t begin, std::size_t end, BlockContext context, MakeBlock make);
  void add_unseen(std::size_t first_row, std::vector<Unseen>& found);
  [[nodiscard]] std::string place_of(std::optional<std::size_t> column) const;

  const Predictor* predictor_;
  const Signature* signature_;
  Method method_;
  /// What `inverse_transform` takes, which `inputs_` then points to.
  Inputs inverse_inputs_;
  const Inputs* inputs_;
  std::size_t rows_seen_ = 0;
  std::mutex mutex_;
  /// By column and encoder.
  std::map<std::pair<std::optional<std::size_t>, const void*>, UnseenTotal> unseen_;
};

}  // namespace modelkeep
