// Converts between the layers of a file and the fields of a `network_weights` model. Types and weights go
// under `layers`. What is needed only to write the same bytes again goes under `origin.layers`, in a list of
// its own.

#include "formats/rustyml_network/layer.h"

#include <algorithm>

#include "core/fields.h"
#include "formats/rustyml_network/variants.h"
#include "modelkeep/error.h"

namespace modelkeep::rustyml_network {
namespace {

std::size_t usual_variant(const Layer& layer) {
  return layer.arrays.empty() ? empty_variant : variant_named(layer.type).value_or(empty_variant);
}

Record values_of(const Layer& layer) {
  Record weights;
  for (const Array& array : layer.arrays) weights.set(array.name, array.values);
  Record sublayers;
  for (const Layer& sublayer : layer.sublayers) sublayers.set(sublayer.name, values_of(sublayer));

  Record record{{"type", layer.type}};
  if (!weights.empty()) record.set("weights", std::move(weights));
  if (!sublayers.empty()) record.set("sublayers", std::move(sublayers));
  return record;
}

List build_value(const std::vector<BuildShape>& build) {
  List shapes;
  for (const BuildShape& shape : build) {
    List axes;
    for (const auto& extent : shape) axes.push_back(extent ? Value(*extent) : Value());
    shapes.emplace_back(std::move(axes));
  }
  return shapes;
}

Record layout_of(const Layer& layer, int format) {
  Record layout;
  if (format == 1) {
    layout.set("output_shape", layer.output_shape);
    if (layer.variant != usual_variant(layer)) layout.set("variant", variants()[layer.variant].name);
  }
  if (layer.flattened_channels) layout.set("flattened_channels", *layer.flattened_channels);
  if (layer.build) layout.set("build", build_value(*layer.build));
  Record trainable;
  for (const Array& array : layer.arrays) {
    if (array.trainable != is_usually_trainable(array.name)) trainable.set(array.name, array.trainable);
  }
  if (!trainable.empty()) layout.set("trainable", std::move(trainable));
  Record sublayers;
  for (const Layer& sublayer : layer.sublayers) sublayers.set(sublayer.name, layout_of(sublayer, format));
  if (!sublayers.empty()) layout.set("sublayers", std::move(sublayers));
  return layout;
}

Layer layer_from(const Record& record) {
  Fields fields(record);
  Layer layer;
  layer.type = fields.text("type");
  if (fields.has("weights")) {
    for (const auto& [name, value] : fields.at("weights").record()) {
      layer.arrays.push_back({name, is_usually_trainable(name), value.tensor()});
    }
  }
  if (fields.has("sublayers")) {
    for (const auto& [name, value] : fields.at("sublayers").record()) {
      layer.sublayers.emplace_back(layer_from(value.record())).name = name;
    }
  }
  layer.variant = usual_variant(layer);
  return layer;
}

std::vector<BuildShape> build_from(Fields& layout) {
  std::vector<BuildShape> build;
  try {
    for (const Value& axes : layout.list("build")) {
      BuildShape& shape = build.emplace_back();
      for (const Value& extent : axes.list()) {
        shape.push_back(extent.is_null() ? std::nullopt : std::optional(extent.unsigned_integer()));
      }
    }
  } catch (const StructureMismatch&) {
    layout.refuse("build", "lists of extents and nulls");
  }
  return build;
}

void apply_layout(Fields& layout, Layer& layer) {
  layer.output_shape = layout.text("output_shape", unknown_output_shape);
  if (layout.has("variant")) {
    const auto variant = variant_named(layout.text("variant"));
    if (!variant) layout.refuse("variant", "a weight variant of format 1");
    layer.variant = *variant;
  }
  if (layout.has("build")) layer.build = build_from(layout);
  if (layout.has("trainable")) {
    Fields& trainable = layout.record("trainable");
    for (Array& array : layer.arrays) array.trainable = trainable.flag(array.name, array.trainable);
  }
  if (!layout.has("sublayers")) return;
  Fields& sublayers = layout.record("sublayers");
  for (Layer& sublayer : layer.sublayers) {
    if (!sublayers.has(sublayer.name)) continue;
    Fields inner = sublayers.detached_record(sublayer.name);
    apply_layout(inner, sublayer);
  }
}

}  // namespace

Record fields_of(const std::vector<Layer>& layers, int format, Record origin) {
  List values;
  List layouts;
  for (const Layer& layer : layers) {
    values.emplace_back(values_of(layer));
    layouts.emplace_back(layout_of(layer, format));
  }
  origin.set("layers", std::move(layouts));
  Record fields;
  fields.set("layers", std::move(values)).set("origin", std::move(origin));
  return fields;
}

std::vector<Layer> layers_of(const Record& fields) {
  std::vector<Layer> layers;
  for (const Value& layer : fields.at("layers").list()) layers.push_back(layer_from(layer.record()));

  Fields model(fields);
  if (!model.has("origin")) return layers;
  Fields& origin = model.record("origin");
  if (origin.text("format", "") != "rustyml" || !origin.has("layers")) return layers;
  const std::vector<Fields*> layouts = origin.records("layers");
  // If layers were added or removed since the file was read, its details no longer line up with them.
  if (layouts.size() != layers.size()) return layers;
  for (std::size_t index = 0; index < layers.size(); ++index) apply_layout(*layouts[index], layers[index]);
  return layers;
}

}  // namespace modelkeep::rustyml_network
