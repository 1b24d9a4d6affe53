// Which release writes which network format, and what must change for layers to move between releases.

#include "formats/rustyml_network/releases.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/field_path.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/rustyml_network/variants.h"
#include "modelkeep/error.h"

namespace modelkeep::rustyml_network {
namespace {

using rustyml::Release;

bool has_variant_of_15(const Layer& layer) { return layer.variant > empty_variant; }

[[noreturn]] void refuse(std::string field, std::string problem) {
  throw UnsupportedFormat(std::move(problem), {.field = std::move(field)});
}

std::string array_path(std::string_view layer_path, std::string_view name) {
  return fmt::format("{}.weights.{}", layer_path, name);
}

void require_f32(const Layer& layer, const std::string& path) {
  for (const Array& array : layer.arrays) {
    if (array.values.dtype() == DType::f32) continue;
    refuse(array_path(path, array.name), "RustyML networks store f32, not " + tensor_text(array.values));
  }
  for (const Layer& sublayer : layer.sublayers) require_f32(sublayer, path + ".sublayers." + sublayer.name);
}

const Tensor* find_array(const Layer& layer, std::string_view name) {
  const auto found = std::ranges::find(layer.arrays, name, &Array::name);
  return found == layer.arrays.end() ? nullptr : &found->values;
}

std::optional<Shape> bias_shape(const Layer& layer, const ArraySlot& bias) {
  const std::string_view variant = variants()[layer.variant].name;
  const Tensor* kernel = find_array(layer, variant.starts_with("Separable") ? "pointwise_kernel" : "kernel");
  // A kernel with no elements could state a huge extent, and the bias would be allocated at that size.
  if (kernel == nullptr || kernel->rank() < 2 || kernel->size() == 0) return std::nullopt;
  const std::size_t last = kernel->shape().back();
  const std::size_t before_last = kernel->shape()[kernel->rank() - 2];
  if (variant.starts_with("Depthwise")) return Shape{before_last * last};
  if (variant.ends_with("Transpose")) return Shape{before_last};
  return bias.rank == 2 ? Shape{1, last} : Shape{last};
}

/// Later releases let a layer go without `bias`, `gamma` or `beta`. Gives the zeros or ones that have the
/// same effect as leaving the array out.
std::optional<Tensor> neutral_array(const Layer& layer, const ArraySlot& slot) {
  std::optional<Shape> shape;
  if (slot.name == "bias") shape = bias_shape(layer, slot);
  if ((slot.name == "gamma" || slot.name == "beta") && !layer.arrays.empty())
    shape = layer.arrays[0].values.shape();
  if (!shape) return std::nullopt;
  return Tensor(std::vector<float>(checked_product(*shape).value_or(0), slot.name == "gamma" ? 1.0F : 0.0F),
                *shape);
}

/// Format 1 names no arrays, so a layer must have exactly those of its variant, in their order.
void fit_to_variant(Layer& layer, const std::string& path) {
  const std::vector<ArraySlot>& slots = variants()[layer.variant].slots;
  for (const Array& array : layer.arrays) {
    if (std::ranges::find(slots, array.name, &ArraySlot::name) != slots.end()) continue;
    refuse(array_path(path, array.name),
           fmt::format("format 1 has no place for this array of a {} layer", in_quotes(layer.type)));
  }
  std::vector<Array> arrays;
  for (const ArraySlot& slot : slots) {
    const Tensor* stored = find_array(layer, slot.name);
    const std::optional<Tensor> values = stored != nullptr ? *stored : neutral_array(layer, slot);
    if (!values) refuse(array_path(path, slot.name), "format 1 needs this array");
    if (stored == nullptr) {
      warn(fmt::format(
          "{}: format 1 cannot leave this array out, so it is written as {}, which change no answer",
          array_path(path, slot.name), slot.name == "gamma" ? "ones" : "zeros"));
    }
    arrays.push_back({.name = std::string(slot.name), .values = *values});
  }
  layer.arrays = std::move(arrays);
}

}  // namespace

int format_of(Release release) {
  if (release < Release{14}) {
    refuse("version",
           "modelkeep reads the networks of RustyML 0.13 and older but does not write them; write 0.14 or "
           "later");
  }
  if (release < Release{16}) return 1;
  return release == Release{16} ? 3 : 4;
}

void refuse_other_type(const std::string& type) {
  if (type.empty() || ascii_lower(type) == ascii_lower(network_type_name)) return;
  throw StructureMismatch(expected_found(in_quotes(type), "a neural network, which needs no stated type"));
}

Release release_of(const std::vector<Layer>& layers, int format,
                   const std::optional<rustyml::StatedRelease>& stated) {
  Release oldest{format == 4 ? 17 : 16};
  if (format == 1) oldest = {std::ranges::any_of(layers, has_variant_of_15) ? 15 : 14};
  if (stated) {
    if (stated->release < oldest || format_of(stated->release) != format)
      rustyml::refuse_stated_release(*stated, oldest);
    return stated->release;
  }
  // Only a guess: under 0.14 the name could belong to a layer of the user's own.
  const auto has_type_of_15 = [](const Layer& layer) {
    return first_release_with(layer.type) == Release{15};
  };
  return format == 1 && std::ranges::any_of(layers, has_type_of_15) ? Release{15} : oldest;
}

void fit_to_release(std::vector<Layer>& layers, Release source, Release target) {
  const int format = format_of(target);
  for (std::size_t index = 0; index < layers.size(); ++index) {
    Layer& layer = layers[index];
    const std::string path = fmt::format("layers[{}]", index);
    // A type that is newer than the source is the user's own, under a name that RustyML took later.
    const Release added = first_release_with(layer.type);
    if (target < added && added <= source) {
      refuse(path + ".type", fmt::format("RustyML {} has no {} layer; it came with {}", target.text(),
                                         layer.type, added.text()));
    }
    if (target == Release{14} && has_variant_of_15(layer)) {
      refuse(path + ".weights", fmt::format("RustyML 0.14 cannot store the weights of {}; 0.15 can",
                                            variants()[layer.variant].name));
    }
    if (format < 4 && !layer.sublayers.empty()) {
      refuse(path + ".sublayers", fmt::format("RustyML {} cannot store sublayers; 0.17 can", target.text()));
    }
    require_f32(layer, path);
    if (format != 1) continue;
    fit_to_variant(layer, path);
    if (source >= Release{16} && layer.arrays.empty() && variant_named(layer.type)) {
      warn(
          fmt::format("{}: this {} has no arrays, so RustyML {} will keep those that the layer has; load the "
                      "file into a newly built model",
                      path, layer.type, target.text()));
    }
  }
}

}  // namespace modelkeep::rustyml_network
