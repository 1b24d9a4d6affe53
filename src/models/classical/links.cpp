#include "models/classical/links.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "kernels/activations.h"

namespace modelkeep {
namespace {

template <kernels::Function Function>
void activate_each(double* scores, std::size_t rows, std::size_t width) {
  kernels::activate({Function}, scores, rows * width);
}

struct NamedLink {
  std::string_view name;
  void (*function)(double* scores, std::size_t rows, std::size_t width);
};

constexpr std::array links{
    NamedLink{"identity", [](double*, std::size_t, std::size_t) {}},
    NamedLink{"exp", activate_each<kernels::Function::exp>},
};

const NamedLink& read_link(Fields& fields) {
  std::array<std::string_view, links.size()> names;
  std::ranges::transform(links, names.begin(), &NamedLink::name);
  return links.at(fields.choice("link", names, 0));
}

}  // namespace

Link::Link(Fields& fields) : function_(read_link(fields).function) {}

void Link::apply(double* scores, std::size_t rows, std::size_t width) const {
  function_(scores, rows, width);
}

}  // namespace modelkeep
