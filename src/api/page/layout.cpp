// A small form of the usual layered layout. Going down the ranks, each spot is put as near as it can be to
// the middle of those that lead to it. Going back up does the same with those that it leads to, which centres
// a parent over its children.

#include "api/page/layout.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace modelkeep::page {
namespace {

constexpr double waypoint_room = 18;

std::vector<std::size_t> ranks_of(const sketch::Diagram& diagram) {
  std::vector<std::size_t> ranks;
  for (const sketch::Diagram::Box& box : diagram.boxes) {
    std::size_t rank = 0;
    for (const std::size_t source : box.from) rank = std::max(rank, ranks[source] + 1);
    ranks.push_back(rank);
  }
  return ranks;
}

class Placer {
 public:
  Placer(const sketch::Diagram& diagram, double room) : boxes_(diagram.boxes.size()), room_(room) {
    for (const std::size_t rank : ranks_of(diagram)) spots_.push_back({rank});
    for (std::size_t box = 0; box < boxes_; ++box) {
      for (const std::size_t source :
           std::set(diagram.boxes[box].from.begin(), diagram.boxes[box].from.end())) {
        const std::size_t last = way_from(source, spots_[box].rank - 1);
        spots_[box].from.push_back(last);
      }
    }
    to_.resize(spots_.size());
    for (std::size_t spot = 0; spot < spots_.size(); ++spot) {
      ranks_.resize(std::max(ranks_.size(), spots_[spot].rank + 1));
      ranks_[spots_[spot].rank].push_back(spot);
      for (const std::size_t source : spots_[spot].from) to_[source].push_back(spot);
    }
  }

  Layout run() && {
    for (std::vector<std::size_t>& rank : ranks_) {
      for (const std::size_t spot : rank) move_towards(spot, spots_[spot].from);
      std::ranges::stable_sort(rank, {}, [this](std::size_t spot) { return spots_[spot].across; });
      spread(rank);
    }
    for (std::size_t rank = ranks_.size(); rank-- > 0;) {
      for (const std::size_t spot : ranks_[rank]) {
        // A branch stays in its line up to where it joins others.
        const bool only_joins = to_[spot].size() == 1 && spots_[to_[spot].front()].from.size() > 1;
        if (!only_joins) move_towards(spot, to_[spot]);
      }
      spread(ranks_[rank]);
    }
    double start = spots_.front().across;
    double end = start;
    for (std::size_t spot = 0; spot < spots_.size(); ++spot) {
      start = std::min(start, spots_[spot].across - (room_of(spot) / 2));
      end = std::max(end, spots_[spot].across + (room_of(spot) / 2));
    }
    for (Layout::Spot& spot : spots_) spot.across -= start;
    return {std::move(spots_), end - start};
  }

 private:
  [[nodiscard]] double room_of(std::size_t spot) const { return spot < boxes_ ? room_ : waypoint_room; }

  /// The spot at which the line from a box reaches a rank. All the arrows from one box share their waypoints.
  std::size_t way_from(std::size_t spot, std::size_t rank) {
    while (spots_[spot].rank < rank) {
      const auto [next, is_new] = next_waypoint_.try_emplace(spot, spots_.size());
      if (is_new) spots_.push_back({.rank = spots_[spot].rank + 1, .from = {spot}});
      spot = next->second;
    }
    return spot;
  }

  /// A box heeds other boxes before waypoints, so that a chain stays straight beside an arrow that skips it.
  void move_towards(std::size_t spot, const std::vector<std::size_t>& neighbours) {
    const auto is_box = [this](std::size_t other) { return other < boxes_; };
    const bool only_boxes = is_box(spot) && std::ranges::any_of(neighbours, is_box);
    double sum = 0;
    double count = 0;
    for (const std::size_t other : neighbours) {
      if (only_boxes && !is_box(other)) continue;
      sum += spots_[other].across;
      ++count;
    }
    if (count > 0) spots_[spot].across = sum / count;
  }

  /// Moves a rank's spots apart, in their order, by as little as it can. Spots that would overlap become a
  /// group, which stands where its members want it on average. Waypoints have almost no say in that.
  void spread(const std::vector<std::size_t>& rank) {
    struct Group {
      std::size_t count;
      double weight;
      double sum;
    };
    std::vector<Group> groups;
    std::vector<double> packed;
    double filled = 0;
    for (const std::size_t spot : rank) {
      packed.push_back(filled + (room_of(spot) / 2));
      filled += room_of(spot);
      const double weight = spot < boxes_ ? 1 : 1e-4;
      Group group{1, weight, weight * (spots_[spot].across - packed.back())};
      for (; !groups.empty() && groups.back().sum / groups.back().weight > group.sum / group.weight;
           groups.pop_back())
        group = {group.count + groups.back().count, group.weight + groups.back().weight,
                 group.sum + groups.back().sum};
      groups.push_back(group);
    }
    std::size_t next = 0;
    for (const Group& group : groups) {
      for (std::size_t i = 0; i < group.count; ++i, ++next)
        spots_[rank[next]].across = packed[next] + (group.sum / group.weight);
    }
  }

  std::size_t boxes_;
  double room_;
  std::vector<Layout::Spot> spots_;
  std::map<std::size_t, std::size_t> next_waypoint_;
  std::vector<std::vector<std::size_t>> to_;
  std::vector<std::vector<std::size_t>> ranks_;
};

}  // namespace

std::size_t count_ranks(const sketch::Diagram& diagram) { return std::ranges::max(ranks_of(diagram)) + 1; }

Layout lay_out(const sketch::Diagram& diagram, double room) { return Placer(diagram, room).run(); }

}  // namespace modelkeep::page
