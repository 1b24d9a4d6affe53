#include "formats/rustyml/layout.h"

#include <utility>

namespace modelkeep::rustyml {
namespace {

std::vector<Layout> make_layouts(Release release) {
  std::vector<Layout> layouts;
  for (const auto family : {linear_layouts, kernel_layouts, neighbor_layouts, tree_layouts, cluster_layouts,
                            projection_layouts, scaler_layouts}) {
    for (Layout& layout : family(release)) layouts.push_back(std::move(layout));
  }
  return layouts;
}

}  // namespace

const std::vector<Layout>& layouts_of(Release release) {
  static const std::vector<Layout> oldest = make_layouts(oldest_release);
  static const std::vector<Layout> later = make_layouts(default_release);
  return release == oldest_release ? oldest : later;
}

Member setting(std::string_view name, WirePtr wire, Value fallback) {
  return {.name = name, .wire = std::move(wire), .fallback = std::move(fallback)};
}

Member parameter(std::string_view name, WirePtr wire, std::string_view field, Value fallback) {
  return {.name = name, .wire = std::move(wire), .field = field, .fallback = std::move(fallback)};
}

Member learned(std::string_view name, WirePtr wire, std::string_view field) {
  return {.name = name, .wire = option(std::move(wire)), .field = field, .learned = true};
}

Member history(std::string_view name, WirePtr wire, Value fallback) {
  return {.name = name, .wire = option(std::move(wire)), .fallback = std::move(fallback), .learned = true};
}

Member learned_count(std::string_view name, std::string_view field, Value fallback) {
  return {.name = name,
          .wire = count_or_zero(),
          .field = field,
          .fallback = std::move(fallback),
          .learned = true};
}

std::size_t extent_of(const Record& members, std::string_view name, std::size_t axis) {
  return members.at(name).tensor().shape().at(axis);
}

}  // namespace modelkeep::rustyml
