#include <algorithm>
#include <numeric>

#include "models/reservoir/layers.h"

// Monomials are ordered by degree and then lexicographically: for the values (p, q) they are p, q, pp, pq,
// qq, ppp and so on. Taking each monomial in turn, and multiplying it by every value from its own last factor
// on, produces the later ones in exactly that order. So each costs one multiplication.
namespace modelkeep::reservoir {
namespace {

std::vector<std::uint32_t> last_factors(std::size_t lagged, std::size_t monomials) {
  std::vector<std::uint32_t> last(lagged);
  std::iota(last.begin(), last.end(), 0);
  std::size_t extended = 0;
  for (; last.size() < monomials; ++extended) {
    for (std::uint32_t factor = last[extended]; factor < lagged; ++factor) last.push_back(factor);
  }
  return {last.begin(), last.begin() + static_cast<std::ptrdiff_t>(extended)};
}

}  // namespace

NvarLayer::NvarLayer(const Record& fields)
    : state_(fields.at("state").tensor().to_doubles()),
      next_state_(state_.size()),
      past_(fields.at("past_inputs").tensor().to_doubles()),
      last_factors_(
          std::make_shared<const std::vector<std::uint32_t>>(last_factors(past_.size(), state_.size()))) {}

std::span<const double> NvarLayer::propose(std::span<const double> input, Threads /*threads*/,
                                           Exploration* /*exploration*/) {
  const std::size_t lagged = past_.size();
  double* const monomials = next_state_.data();
  std::ranges::copy(input, monomials);
  std::copy_n(past_.begin(), lagged - input.size(), monomials + input.size());
  double* out = monomials + lagged;
  const double* prefix = monomials;
  for (const std::uint32_t last : *last_factors_) {
    out = std::transform(monomials + last, monomials + lagged, out,
                         [product = *prefix++](double factor) { return product * factor; });
  }
  return next_state_;
}

void NvarLayer::commit() noexcept {
  state_.swap(next_state_);
  // The monomials of degree 1 are the past inputs themselves.
  std::copy_n(state_.begin(), past_.size(), past_.begin());
}

void NvarLayer::reset() noexcept {
  std::ranges::fill(state_, 0);
  std::ranges::fill(past_, 0);
}

void NvarLayer::store(Record& fields) const {
  fields.set("state", state_);
  fields.set("past_inputs", Tensor(past_, fields.at("past_inputs").tensor().shape()));
}

}  // namespace modelkeep::reservoir
