#pragma once

#include <cstddef>
#include <functional>
#include <iterator>
#include <optional>
#include <set>

namespace modelkeep {

/// A sorted set that knows which of its keys are the first `count`, its leaders. Each change takes
/// logarithmic time, and says which key crossed the line.
template <class Key, class Order = std::less<>>
class Leaders {
 public:
  explicit Leaders(std::size_t count) : count_(count) {}

  /// Returns the key that does not lead as a result, if any: `key` itself, or the leader that it displaced.
  std::optional<Key> insert(const Key& key) {
    leaders_.insert(key);
    if (leaders_.size() <= count_) return std::nullopt;
    return *others_.insert(leaders_.extract(std::prev(leaders_.end()))).position;
  }

  /// Returns the key that leads in its place, if any.
  std::optional<Key> erase(const Key& key) {
    others_.erase(key);
    if (leaders_.erase(key) == 0 || others_.empty()) return std::nullopt;
    return *leaders_.insert(others_.extract(others_.begin())).position;
  }

  [[nodiscard]] bool leads(const Key& key) const { return leaders_.contains(key); }
  [[nodiscard]] std::optional<Key> first() const {
    return leaders_.empty() ? std::nullopt : std::optional(*leaders_.begin());
  }

 private:
  std::size_t count_;
  std::set<Key, Order> leaders_;
  std::set<Key, Order> others_;
};

}  // namespace modelkeep
