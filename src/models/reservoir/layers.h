#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "modelkeep/record.h"

// Running reservoirs, made from validated fields whose input width is locked. A step has two phases, so that
// one that fails changes nothing: `propose` works out the next state and `commit` adopts it.
// Copies share their weights.
namespace modelkeep::reservoir {

enum class Threads : std::uint8_t { one, pool };

class SparseLayer {
 public:
  explicit SparseLayer(const Record& fields);

  std::span<const double> propose(std::span<const double> input, Threads threads);
  void commit() noexcept;
  void reset() noexcept;
  [[nodiscard]] std::span<const double> state() const { return {state_.data(), state_.size() - 1}; }
  void store(Record& fields) const;

 private:
  struct Weights;
  void propose_band(std::span<const double> input, std::size_t begin, std::size_t end);
  void activate(std::size_t begin, std::size_t end);

  std::shared_ptr<const Weights> weights_;
  // Both end in the zero that the sparse product needs.
  std::vector<double> state_;
  std::vector<double> next_state_;
  // Empty unless the reservoir is reward-modulated: its leak acts before the activation.
  std::vector<double> potential_;
  std::vector<double> next_potential_;
  bool backwards_ = false;
};

class NvarLayer {
 public:
  explicit NvarLayer(const Record& fields);

  std::span<const double> propose(std::span<const double> input, Threads threads);
  void commit() noexcept;
  void reset() noexcept;
  [[nodiscard]] std::span<const double> state() const { return state_; }
  void store(Record& fields) const;

 private:
  std::vector<double> state_;
  std::vector<double> next_state_;
  std::vector<double> past_;
  /// The last factor of each monomial that a higher degree extends.
  std::shared_ptr<const std::vector<std::uint32_t>> last_factors_;
};

}  // namespace modelkeep::reservoir
