#include "models/tree/binary_split.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/numbers.h"
#include "models/tree/float32.h"

namespace modelkeep {
namespace {

/// The values that go right, which are none at first.
class RightSide {
 public:
  explicit RightSide(std::vector<double>& cuts) : cuts_(cuts) { cuts_.clear(); }

  /// Whether the lowest values go right. The side changes just above each cut.
  [[nodiscard]] bool starts_right() const { return starts_right_; }
  [[nodiscard]] bool contains(double value) const {
    return is_right_at(std::ranges::lower_bound(cuts_, value));
  }

  /// Sends the values from `low` to `high`, both included, to one side.
  void send(double low, double high, bool right) {
    const bool has_below = low > -infinity;
    const double below = just_below(low);
    const auto begin = has_below ? std::ranges::lower_bound(cuts_, below) : cuts_.begin();
    const auto end = std::upper_bound(begin, cuts_.end(), high);
    const bool cut_below = has_below && is_right_at(begin) != right;
    const bool cut_above = high < infinity && is_right_at(end) != right;
    auto at = cuts_.erase(begin, end);
    if (cut_above) at = cuts_.insert(at, high);
    if (cut_below) cuts_.insert(at, below);
    if (!has_below) starts_right_ = right;
  }

  /// Moves the cuts so that they divide doubles as they divided those doubles' float32 values.
  void undo_rounding() {
    std::size_t kept = 0;
    for (const double cut : cuts_) {
      const double moved = before_rounding(cut);
      // If no float32 lies between two cuts, they come together and cancel out.
      if (kept > 0 && cuts_[kept - 1] == moved) {
        --kept;
      } else {
        cuts_[kept++] = moved;
      }
    }
    cuts_.resize(kept);
  }

 private:
  [[nodiscard]] bool is_right_at(std::vector<double>::const_iterator cut) const {
    return starts_right_ != ((cut - cuts_.cbegin()) % 2 == 1);
  }

  std::vector<double>& cuts_;
  bool starts_right_ = false;
};

void send_codes(const SplitSettings& settings, std::span<const std::int32_t> codes, bool missing_right,
                RightSide& side) {
  const auto least_with = [&](double code) {
    return code == 0 && settings.codes_toward_zero ? std::nextafter(-1.0, 0.0) : code;
  };
  for (const double code : codes) side.send(least_with(code), just_below(code + 1), true);
  if (!settings.outside_set_is_missing) return;
  side.send(-infinity, just_below(least_with(0)), missing_right);
  side.send(least_with(set_extent(codes)), infinity, missing_right);
}

/// Sends right the listed values whose child is not `left`. Returns that child, or -1 unless there is one.
std::int32_t send_listed_values(const TreeNodes& nodes, std::size_t node, RightSide& side) {
  const auto values = nodes.categories_of(node, nodes.category_values);
  const auto children = nodes.categories_of(node, nodes.category_children);
  std::int32_t other = -1;
  std::vector<double> listed;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (children[i] == nodes.left[node]) continue;
    if (other != -1 && children[i] != other) return -1;
    other = children[i];
    listed.push_back(values[i]);
  }
  std::ranges::sort(listed);
  for (const double value : listed) side.send(value, value, true);
  return other;
}

}  // namespace

bool read_binary_split(const TreeNodes& nodes, std::size_t node, BinarySplit& split) {
  const SplitSettings& settings = nodes.settings;
  RightSide side(split.cuts);
  std::int32_t right = nodes.right[node];
  bool missing_right = !nodes.missing_left.empty() && !nodes.missing_left[node];
  if (nodes.is_categorical(node)) {
    right = settings.six_decimals ? -1 : send_listed_values(nodes, node, side);
    missing_right = false;
    if (right == -1) return false;
  } else if (const auto codes = nodes.set_of(node)) {
    send_codes(settings, *codes, missing_right, side);
  } else if (const double threshold = nodes.threshold[node]; settings.strict) {
    side.send(threshold, infinity, true);
  } else if (threshold < infinity) {
    split.cuts.push_back(threshold);
  }

  // The steps of SplitSettings::adjusted are undone from the last to the first.
  const bool zero_is_missing = !nodes.zero_is_missing.empty() && nodes.zero_is_missing[node];
  if (zero_is_missing || settings.zero_within > 0)
    side.send(-settings.zero_within, settings.zero_within,
              zero_is_missing ? missing_right : side.contains(0));
  if (settings.missing_value) side.send(*settings.missing_value, *settings.missing_value, missing_right);
  if (settings.float32_inputs) side.undo_rounding();

  split.feature = static_cast<std::size_t>(nodes.feature[node]);
  split.first = static_cast<std::size_t>(nodes.left[node]);
  split.second = static_cast<std::size_t>(right);
  split.missing_second = missing_right != side.starts_right();
  if (side.starts_right()) std::swap(split.first, split.second);
  return true;
}

}  // namespace modelkeep
