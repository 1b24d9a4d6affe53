// A box is a range along each axis of a view. To gather one, it is halved again and again: first until the
// stored bytes between its first and last element are few enough, and useful enough, to be fetched in one
// piece; then until it is small enough to be rearranged within the cache. A caller that does not take the
// whole view at once is served from a slab, which is a box whose elements follow each other in the result.

#include "formats/arrays/gatherer.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/buffer.h"
#include "core/work_scope.h"

namespace modelkeep::arrays {
namespace {

using Axis = Gatherer::Axis;

constexpr std::size_t slab_bytes = std::size_t{16} << 20U;
constexpr std::size_t largest_fetch = std::size_t{4} << 20U;

/// The view's axes, without those of one item, and with neighbours joined if one continues the other.
std::vector<Axis> simplest_axes(const View& view) {
  std::vector<Axis> axes;
  std::size_t to_step = view.type.bytes;
  for (std::size_t axis = view.shape.size(); axis-- > 0;) {
    const std::size_t extent = view.shape[axis];
    if (extent == 1) continue;
    const std::size_t from_step = view.strides[axis] * view.type.bytes;
    if (!axes.empty() && from_step == axes.back().from_step * axes.back().extent) {
      axes.back().extent *= extent;
    } else {
      axes.push_back({extent, from_step, to_step});
    }
    to_step *= extent;
  }
  if (axes.empty()) axes.push_back({1, to_step, to_step});
  std::ranges::reverse(axes);
  return axes;
}

std::size_t elements_in(std::span<const Axis> box) {
  std::size_t count = 1;
  for (const Axis& axis : box) count *= axis.extent;
  return count;
}

/// Calls `visit(from, to)` for each half of the box that `axis` belongs to, with that half's displacements.
template <class Visit>
void for_each_half(Axis& axis, const Visit& visit) {
  const std::size_t whole = axis.extent;
  const std::size_t half = whole / 2;
  axis.extent = half;
  visit(0, 0);
  axis.extent = whole - half;
  visit(half * axis.from_step, half * axis.to_step);
  axis.extent = whole;
}

/// `Width` is the size of an element if that is known when compiling, or else 0.
template <std::size_t Width>
void copy_elements(const std::byte* from, std::byte* to, std::span<const Axis> box, std::size_t width) {
  const Axis axis = box.front();
  if (box.size() > 1) {
    for (std::size_t i = 0; i < axis.extent; ++i)
      copy_elements<Width>(from + (i * axis.from_step), to + (i * axis.to_step), box.subspan(1), width);
  } else if (axis.from_step == width) {
    std::memcpy(to, from, axis.extent * width);
  } else {
    for (std::size_t i = 0; i < axis.extent; ++i)
      std::memcpy(to + (i * width), from + (i * axis.from_step), Width == 0 ? width : Width);
  }
}

void copy_box(const std::byte* from, std::byte* to, std::span<Axis> box, std::size_t width) {
  constexpr std::size_t cached_elements = 1024;
  if (box.back().from_step != width && elements_in(box) > cached_elements) {
    return for_each_half(
        *std::ranges::max_element(box, {}, &Axis::extent),
        [&](std::size_t skip, std::size_t ahead) { copy_box(from + skip, to + ahead, box, width); });
  }
  switch (width) {
    case 1: return copy_elements<1>(from, to, box, width);
    case 2: return copy_elements<2>(from, to, box, width);
    case 4: return copy_elements<4>(from, to, box, width);
    case 8: return copy_elements<8>(from, to, box, width);
    default: return copy_elements<0>(from, to, box, width);
  }
}

}  // namespace

bool is_contiguous(const View& view) {
  const std::vector<Axis> axes = simplest_axes(view);
  return axes.size() == 1 && axes.front().from_step == view.type.bytes;
}

Gatherer::Gatherer(const View& view, Fetch fetch)
    : fetch_(std::move(fetch)),
      axes_(simplest_axes(view)),
      offset_(view.offset),
      element_bytes_(view.type.bytes),
      total_bytes_(elements_in(axes_) * element_bytes_) {}

void Gatherer::read(std::span<std::byte> out) {
  if (!out.empty() && out.size() == total_bytes_) return gather(offset_, out.data(), axes_);
  while (!out.empty()) {
    if (unread_.empty()) fill_slab();
    const std::size_t count = std::min(out.size(), unread_.size());
    std::memcpy(out.data(), unread_.data(), count);
    out = out.subspan(count);
    unread_ = unread_.subspan(count);
  }
}

void Gatherer::fill_slab() {
  const std::size_t capacity = std::min(total_bytes_, std::max(slab_bytes, element_bytes_));
  if (!slab_) slab_ = allocate(capacity);
  // The slab takes one item of each outer axis, as many as fit of the next, and all of the inner ones.
  std::uint64_t from = offset_;
  std::size_t outer = 0;
  const auto index_on = [&](const Axis& axis) { return gathered_bytes_ / axis.to_step % axis.extent; };
  for (; axes_[outer].to_step > capacity; ++outer) from += index_on(axes_[outer]) * axes_[outer].from_step;
  std::vector<Axis> box(axes_.begin() + static_cast<std::ptrdiff_t>(outer), axes_.end());
  Axis& cut = box.front();
  const std::size_t first = index_on(cut);
  cut.extent = std::min(cut.extent - first, capacity / cut.to_step);
  gather(from + (first * cut.from_step), slab_.get(), box);
  unread_ = {slab_.get(), cut.extent * cut.to_step};
  gathered_bytes_ += unread_.size();
}

void Gatherer::gather(std::uint64_t from, std::byte* to, std::span<Axis> box) const {
  // Reading this many bytes that are not wanted costs about as much as one more read.
  constexpr std::size_t cheap_gap = 4096;
  std::size_t spanned = element_bytes_;
  std::size_t separate_runs = 1;
  Axis* widest = nullptr;
  for (Axis& axis : box) {
    spanned += (axis.extent - 1) * axis.from_step;
    if (axis.from_step > cheap_gap) separate_runs *= axis.extent;
    if (axis.extent > 1 && (widest == nullptr || axis.from_step > widest->from_step)) widest = &axis;
  }
  const std::size_t wanted = elements_in(box) * element_bytes_;
  if (widest == nullptr || spanned <= std::min(largest_fetch, (4 * wanted) + (cheap_gap * separate_runs)))
    return copy_box(fetch_(from, spanned), to, box, element_bytes_);
  if (spanned > largest_fetch && wanted > cheap_gap) check_cancelled();
  for_each_half(*widest, [&](std::size_t skip, std::size_t ahead) { gather(from + skip, to + ahead, box); });
}

}  // namespace modelkeep::arrays
