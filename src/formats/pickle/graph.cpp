#include "formats/pickle/graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "modelkeep/error.h"

namespace modelkeep::pickle {
namespace {

constexpr std::size_t longest_global = 1000;
constexpr std::size_t most_globals = 10'000;

/// Other spellings of a name, or of its start if they end in a dot. Protocol 2 uses the names of Python 2
/// even when Python 3 writes it.
constexpr auto respellings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"__builtin__.long", "builtins.int"},
    {"__builtin__.unicode", "builtins.str"},
    {"__builtin__.xrange", "builtins.range"},
    {"__builtin__.", "builtins."},
    {"copy_reg.", "copyreg."},
    {"numpy._core.", "numpy.core."},
    {"pathlib._local.", "pathlib."},
});

std::string usual_spelling(std::string name) {
  for (const auto& [other, usual] : respellings) {
    if (other.ends_with('.') ? name.starts_with(other) : name == other)
      return name.replace(0, other.size(), usual);
  }
  return name;
}

}  // namespace

Graph::Graph() : allowance_("the pickle's values, with all that it repeats,", 64 * arrays::mebibyte) {}

void Graph::allow_for(std::uint64_t size, std::uint64_t stored_size) {
  allowance_.raise_by(256 * stored_size);
  allowance_.spend(size);
}

Node& Graph::add(Node node) {
  Node& added = nodes_.emplace_back(std::move(node));
  if (added.type == Type::persistent) persistent_ids_.push_back(&added);
  return added;
}

Node& Graph::global(std::string_view module, std::string_view name, std::size_t offset) {
  if (module.size() + name.size() > longest_global)
    throw UnsupportedFormat(fmt::format("a global's name is longer than {} bytes", longest_global));
  std::string full_name = usual_spelling(fmt::format("{}.{}", module, name));
  if (const auto found = global_nodes_.find(full_name); found != global_nodes_.end()) return *found->second;
  if (globals_.size() == most_globals)
    throw UnsupportedFormat(fmt::format("the pickle names more than {} globals", most_globals));
  Node& node = add({.type = Type::global, .offset = offset, .text = keep(std::move(full_name))});
  globals_.push_back(node.text);
  global_nodes_.emplace(node.text, &node);
  return node;
}

std::string_view Graph::keep(std::string text) { return texts_.emplace_back(std::move(text)); }

}  // namespace modelkeep::pickle
