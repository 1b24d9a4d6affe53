#include "formats/rustyml/saved_type.h"

#include <utility>

namespace modelkeep::rustyml {
namespace {

std::vector<SavedType> make_types(Release release) {
  std::vector<SavedType> types;
  for (const auto family : {linear_types, kernel_types, neighbor_types, tree_types, cluster_types,
                            projection_types, scaler_types}) {
    for (SavedType& type : family(release)) types.push_back(std::move(type));
  }
  return types;
}

}  // namespace

const std::vector<SavedType>& types_of(Release release) {
  static const std::vector<SavedType> oldest = make_types(oldest_postcard_release);
  static const std::vector<SavedType> later = make_types(default_release);
  return release.is_before_0_14() ? oldest : later;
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

Member set_early(Member member) {
  member.early = true;
  return member;
}

std::size_t extent_of(const Record& members, std::string_view name, std::size_t axis) {
  return members.at(name).tensor().shape().at(axis);
}

}  // namespace modelkeep::rustyml
