#include "models/classical/links.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <compare>
#include <span>
#include <string_view>

#include "kernels/activations.h"
#include "kernels/row_math.h"

namespace modelkeep {
namespace {

template <kernels::Function Function>
void activate_each(double* scores, std::size_t rows, std::size_t width) {
  kernels::activate({Function}, scores, rows * width);
}

void signed_square(double* scores, std::size_t rows, std::size_t width) {
  for (double& score : std::span(scores, rows * width)) score *= std::abs(score);
}

void unit_step(double* scores, std::size_t rows, std::size_t width) {
  for (double& score : std::span(scores, rows * width)) score = score > 0 ? 1 : 0;
}

/// For quantiles that were fitted apart, and may cross.
void sort_each_row(double* scores, std::size_t rows, std::size_t width) {
  // The order is a total one even if a sum has overflowed into NaN.
  const auto less = [](double a, double b) { return std::strong_order(a, b) < 0; };
  for (std::size_t row = 0; row < rows; ++row)
    std::sort(scores + row * width, scores + (row + 1) * width, less);
}

/// For outputs that must rise: each score after the first gives the gap above the output before it.
void rising_softplus(double* scores, std::size_t rows, std::size_t width) {
  constexpr double least_gap = 1e-6;
  for (double* row = scores; row != scores + rows * width; row += width) {
    kernels::activate({kernels::Function::softplus}, row + 1, width - 1);
    for (std::size_t j = 1; j < width; ++j) row[j] = row[j - 1] + (row[j] + least_gap);
  }
}

/// For a mean and the logarithm of a standard deviation, which become a mean and a variance.
void exp_twice_after_first(double* scores, std::size_t rows, std::size_t width) {
  for (std::size_t row = 0; row < rows; ++row) kernels::scaled_exp(scores + row * width + 1, width - 1, 2);
}

struct NamedLink {
  std::string_view name;
  void (*function)(double* scores, std::size_t rows, std::size_t width);
};

constexpr std::array links{
    NamedLink{"identity", [](double*, std::size_t, std::size_t) {}},
    NamedLink{"exp", activate_each<kernels::Function::exp>},
    NamedLink{"sigmoid", activate_each<kernels::Function::sigmoid>},
    NamedLink{"softplus", activate_each<kernels::Function::softplus>},
    NamedLink{"signed_square", signed_square},
    NamedLink{"step", unit_step},
    NamedLink{"softmax", kernels::softmax_rows},
    NamedLink{"sorted", sort_each_row},
    NamedLink{"rising_softplus", rising_softplus},
    NamedLink{"exp_twice_after_first", exp_twice_after_first},
};

const NamedLink& read_link(Fields& fields) {
  std::array<std::string_view, links.size()> names;
  std::ranges::transform(links, names.begin(), &NamedLink::name);
  return links.at(fields.choice("link", names, 0));
}

}  // namespace

double read_link_slope(Fields& fields) { return fields.number("link_slope", Range::above(0), 1); }

Link::Link(Fields& fields) : function_(read_link(fields).function), slope_(read_link_slope(fields)) {}

void Link::apply(double* scores, std::size_t rows, std::size_t width) const {
  for (std::size_t i = 0; i < rows * width && slope_ != 1; ++i) scores[i] *= slope_;
  function_(scores, rows, width);
}

}  // namespace modelkeep
