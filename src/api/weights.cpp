// Loading weights into a model that the caller has built.

#include "modelkeep/weights.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/open.h"
#include "core/error_place.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/foreign_files.h"
#include "formats/model_folder.h"
#include "formats/numbered_tensors.h"
#include "modelkeep/error.h"
#include "modelkeep/sequential.h"
#include "models/data/data_kinds.h"
#include "models/network/network.h"
#include "models/network/tensor_order.h"

namespace modelkeep {
namespace {

/// Every file of weights has a header, so a wrong magic is never tried as a headerless model.
void require_known_header(const Source& source) {
  const auto matches = [&](const Format& format) {
    return format.holds_weights && format.match(source) >= Match::likely;
  };
  if (std::ranges::any_of(all_formats(), matches)) return;
  if (const auto foreign = recognise_foreign(source)) throw UnsupportedFormat(std::string(foreign->message));
  throw UnsupportedFormat(expected_found("the magic of a RustyML network, GRX or safetensors file",
                                         in_quotes(text_of(source.head()).substr(0, 8))),
                          {.offset = 0});
}

/// Hands the model in a file to `use`, whose errors then name the file too.
template <class Use>
auto with_weights_in(const std::filesystem::path& path, const LoadOptions& options, const Use& use) {
  const WorkScope scope(options.work);
  try {
    return use(with_source(path, [&](const Source& source) {
      require_known_header(source);
      return open_source(source, options).decoded.model;
    }));
  } catch (Error& error) {
    name_file(error, path.string());
    throw;
  }
}

std::vector<Tensor> tensors_of_shapes(const Model& model, const std::vector<Shape>& shapes) {
  const Model weights = network::weights_of(model);
  const Record* flat = named_tensors(weights);
  if (flat == nullptr) {
    throw StructureMismatch(expected_found("a flat list of tensors", "a model of kind " + model.kind()));
  }
  const Record& stored = *flat;
  if (stored.size() != shapes.size()) {
    throw StructureMismatch(expected_found(counted(shapes.size(), "tensor"), std::to_string(stored.size())),
                            {.field = "tensors"});
  }
  if (const auto warning = network::warning_if_sorted_by_name(stored)) warn(*warning);
  std::vector<Tensor> tensors;
  for (const Field& field : stored) {
    const Tensor& tensor = field.value.tensor();
    const Shape& expected = shapes[tensors.size()];
    if (tensor.shape() != expected) {
      throw ShapeMismatch(expected_found("shape " + shape_text(expected), shape_text(tensor.shape())),
                          {.field = fmt::format("tensors[{}]", tensors.size())});
    }
    tensors.push_back(tensor);
  }
  return tensors;
}

}  // namespace

std::vector<Tensor> load_weights(const std::filesystem::path& path, const std::vector<Shape>& shapes,
                                 const LoadOptions& options) {
  return with_weights_in(path, options, [&](const Model& model) { return tensors_of_shapes(model, shapes); });
}

void save_weights(const std::vector<Tensor>& tensors, const std::filesystem::path& path,
                  const SaveOptions& options) {
  save(numbered_tensors(tensors), path, options);
}

void Sequential::load_weights(const std::filesystem::path& path, const LoadOptions& options) {
  with_weights_in(path, options, [&](const Model& model) { set_weights(model, options.work); });
}

LoadReport Sequential::load_partial_weights(const std::filesystem::path& path, const LoadOptions& options) {
  return with_weights_in(path, options,
                         [&](const Model& model) { return set_partial_weights(model, options.work); });
}

void Sequential::save_weights(const std::filesystem::path& path, const SaveOptions& options) const {
  save(model(), path, options);
}

}  // namespace modelkeep
