// Up to 0.13, RustyML's samples are channels first, and before 0.12 several layers compute something else
// than they do today. The decoder has already put the weights in today's order. This file follows a sample
// through the old architecture and writes today's: it moves the channels with a Permute wherever the next
// layer needs them elsewhere, and makes up for the old arithmetic with further layers, such as a ZeroPadding
// for an old `Same`.

#include "models/network/dialects/rustyml_upgrade.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "core/sizes.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "modelkeep/error.h"
#include "models/network/dialects/dialect.h"
#include "models/network/dialects/rustyml_notes.h"
#include "models/network/layers/settings.h"
#include "models/network/planning.h"
#include "models/network/stored_fields.h"

namespace modelkeep::network {
namespace {

/// The x of a release 0.x up to 0.13 that the weights came from.
std::optional<int> old_release_of(const Model& weights) {
  if (weights.kind() != "network_weights") return std::nullopt;
  const Record origin = record_or_empty(weights.fields(), "origin");
  for (int minor = 8; minor <= 13 && origin.contains("version"); ++minor) {
    if (origin.at("version") == Value(fmt::format("0.{}", minor))) return minor;
  }
  return std::nullopt;
}

bool ends_in_softmax(const Record& layer) {
  const Value* activation = layer.find("activation");
  return (activation != nullptr ? *activation : layer.at("type")) == Value("Softmax");
}

class Upgrader {
 public:
  Upgrader(int minor, Shape input) : minor_(minor), shape_(std::move(input)) {}

  /// `stored` is the layer's type and weights, and `notes` is what the decoder noted about it.
  void add_old_layer(const LayerDescription& old, const Record& stored, const Value* notes) {
    old_ = &old;
    layer_ = *old.record;
    layer_.erase("input_shape");
    spell_softmax_plainly();
    weights_ = record_or_empty(stored, "weights");
    const std::string& type = old.type->name;
    if (old.type->rank > 0 && !old.type->keeps_shape) {
      add_spatial_layer(notes);
    } else if (type == "SimpleRNN" || type == "LSTM" || type == "GRU") {
      add_recurrent_layer();
    } else if (type == "LayerNormalization") {
      add_layer_normalization();
    } else if (type.ends_with("Normalization")) {
      add_channel_normalization();
    } else if (type == "Flatten") {
      add_flatten(notes);
    } else {
      if (type == "Softmax" && channels_last_) layer_.set("axis", todays_axis(shape_.size()));
      add(layer_, weights_);
    }
  }

  void finish(Record& architecture, Model& weights) {
    move_channels(/*last=*/false);
    Record origin{{"format", "rustyml"}, {"upgraded_from", fmt::format("0.{}", minor_)}};
    if (!added_.empty()) origin.set("added_layers", listing(added_, "and"));
    if (clamps_softmax_) origin.set("softmax_limit", "500");
    architecture.set("layers", layers_);
    weights = Model("network_weights", {{"layers", stored_}, {"origin", origin}});
  }

 private:
  [[noreturn]] void refuse(std::string_view what) const {
    throw UnsupportedFormat(
        fmt::format(
            "in RustyML 0.{}, {}, which has no equal among today's layers; the weights still open and "
            "convert to a portable file without an architecture",
            minor_, what),
        {.field = old_->path});
  }

  /// An old Softmax has no axis to choose. So it may state only the default, and is then known by its name.
  void spell_softmax_plainly() {
    const FieldValue activation = (*old_)["activation"];
    const bool is_object = activation.is(ValueType::record) && activation.get()->record().size() == 1 &&
                           activation.get()->record().contains("Softmax");
    if (!is_object && old_->type->name != "Softmax") return;
    const FieldValue axis = is_object ? sole_member(variant_data(activation), "axis") : (*old_)["axis"];
    if (axis.given() && (!axis.is(ValueType::integer) || axis.get()->integer() != -1))
      axis.refuse(fmt::format("-1, since a Softmax of RustyML 0.{} runs over the last axis", minor_));
    if (is_object) layer_.set("activation", "Softmax");
  }

  /// Appends one of today's layers. Planning it alone checks it, and gives the shape of its output.
  void add(Record layer, const Record& weights = {}) {
    // These releases clamp the inputs of a Softmax.
    if (minor_ >= 9 && minor_ <= 11 && ends_in_softmax(layer)) {
      layer.set("softmax_limit", 500.0);
      clamps_softmax_ = true;
    }
    Record stored{{"type", layer.at("type")}};
    Record bound = layer;
    set_unless_empty(stored, "weights", weights);
    set_unless_empty(bound, "weights", weights);
    const Record alone{{"conventions", "rustyml"}, {"layers", List{bound}}};
    try {
      shape_ = plan_network(describe(alone), shape_).uses.at(0).at(0).output;
    } catch (Error& error) {
      const std::string& field = error.place().field;
      error.relocate({.field = old_->path + field.substr(std::min(field.find('.'), field.size()))});
      throw;
    }
    channels_last_ = channels_last_ && shape_.size() > 1;
    layers_.emplace_back(std::move(layer));
    stored_.emplace_back(std::move(stored));
  }

  /// Appends a layer that the old network did not have.
  void insert(const Record& layer) {
    added_.push_back(fmt::format("{} at {}", layer.at("type").text(), layers_.size()));
    add(layer);
  }

  void move_channels(bool last) {
    if (last == channels_last_ || shape_.size() < 2) return;
    Shape axes(shape_.size());
    std::iota(axes.begin(), axes.end(), std::size_t{1});
    std::ranges::rotate(axes, last ? axes.begin() + 1 : axes.end() - 1);
    insert({{"type", "Permute"}, {"dims", size_list(axes)}});
    channels_last_ = last;
  }

  /// Where an axis of the old sample is now. Both count the batch as 0.
  [[nodiscard]] std::int64_t todays_axis(std::size_t old_axis) const {
    if (!channels_last_) return static_cast<std::int64_t>(old_axis);
    return static_cast<std::int64_t>(old_axis == 1 ? shape_.size() : old_axis - 1);
  }

  void add_spatial_layer(const Value* notes) {
    move_channels(/*last=*/true);
    const std::size_t rank = old_->type->rank;
    // The old Softmax runs over the last spatial axis, which today only a Softmax layer of its own can do.
    const bool has_softmax = ends_in_softmax(layer_);
    if (has_softmax) layer_.set("activation", "Linear");
    const std::string& type = old_->type->name;
    const bool pads_oddly = minor_ < 12 &&
                            (type == "Conv1D" || type == "Conv3D" || type == "SeparableConv2D") &&
                            layer_.contains("padding") && layer_.at("padding") == Value("Same");
    if (pads_oddly) pad_as_before_0_12();
    add(layer_, weights_);
    if (has_softmax) insert({{"type", "Softmax"}, {"axis", todays_axis(shape_.size())}});

    std::optional<Shape> printed = rustyml_notes::printed_output(notes);
    if (!printed || printed->size() != shape_.size() || !channels_last_ || (pads_oddly && rank == 1)) return;
    if (!shape_matches({shape_.begin(), shape_.end() - 1}, {printed->begin() + 1, printed->end()})) {
      warn(fmt::format(
          "{}: the architecture gives this {} another output than the {} that the file notes; check "
          "input_shape, strides and padding",
          old_->path, type, shape_text(*printed)));
    }
  }

  /// Conv3D and SeparableConv2D put all their padding at the end. Conv1D pads as usual, but then counts its
  /// outputs from the padded length, and reads zeros past the end.
  void pad_as_before_0_12() {
    const std::size_t rank = old_->type->rank;
    const Value* kernel = weights_.find(rank == 2 ? "depthwise_kernel" : "kernel");
    // Adding the layer reports these mistakes.
    if (kernel == nullptr || kernel->tensor().rank() != rank + 2 || shape_.size() != rank + 1) return;
    const Shape strides = read_sizes((*old_)[rank == 1 ? "stride" : "strides"], rank);
    List borders;
    bool as_today = true;
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const std::size_t length = shape_[axis];
      const auto padding_for = [&](std::size_t outputs) {
        return std::max(((outputs - 1) * strides[axis]) + kernel->tensor().shape()[axis], length) - length;
      };
      const std::size_t usual = padding_for(ceil_div(length, strides[axis]));
      const std::size_t total = rank == 1 ? padding_for(ceil_div(length + usual, strides[axis])) : usual;
      const std::size_t before = rank == 1 ? usual / 2 : 0;
      as_today = as_today && total == usual && before == usual / 2;
      borders.emplace_back(size_list({before, total - before}));
    }
    if (as_today) return;
    insert({{"type", fmt::format("ZeroPadding{}D", rank)},
            {"padding", rank == 1 ? borders[0] : Value(borders)}});
    layer_.set("padding", "Valid");
  }

  /// Before 0.12, LSTM and GRU use tanh inside, and their `activation` acts on the result.
  void add_recurrent_layer() {
    move_channels(/*last=*/false);
    if (minor_ >= 12 || old_->type->name == "SimpleRNN" || !layer_.contains("activation"))
      return add(layer_, weights_);
    const std::vector<std::string_view> names{"Linear", "ReLU", "Sigmoid", "Tanh", "Softmax"};
    const std::string_view activation = names[(*old_)["activation"].choice(names)];
    if (minor_ == 8 && activation != "Linear")
      refuse("an LSTM applies its activation to its state at every step");
    add(layer_.set("activation", "Tanh"), weights_);
    if (activation != "Linear") insert({{"type", activation}});
  }

  [[nodiscard]] bool has_weights_for_every_position() const {
    return weights_.contains("gamma") && weights_.at("gamma").tensor().rank() > 1;
  }

  void add_layer_normalization() {
    if (has_weights_for_every_position())
      refuse("a LayerNormalization has weights for every axis after the one that it normalises");
    const FieldValue setting = (*old_)["normalized_axis"];
    const std::size_t variant =
        setting.given() ? read_variant(setting, {"Default", "Custom", "Multiple"}) : 0;
    const auto axis_of = [&](const FieldValue& axis) {
      return todays_axis(read_axis(axis, shape_.size()) + 1);
    };
    if (channels_last_ && variant == 2) {
      List axes;
      for (const FieldValue& axis : variant_data(setting).items()) axes.emplace_back(axis_of(axis));
      layer_.set("normalized_axis", Record{{"Multiple", axes}});
    } else if (channels_last_) {
      const std::int64_t axis = variant == 1 ? axis_of(variant_data(setting)) : todays_axis(shape_.size());
      layer_.set("normalized_axis", Record{{"Custom", axis}});
    }
    add(layer_, weights_);
  }

  /// Before 0.12, BatchNormalization has weights for every value of a sample, as today's has on a flat one.
  void add_channel_normalization() {
    if (!has_weights_for_every_position()) {
      move_channels(/*last=*/true);
      return add(layer_, weights_);
    }
    move_channels(/*last=*/false);
    const Shape whole = shape_;
    if (const Shape& stored = weights_.at("gamma").tensor().shape(); stored != whole)
      throw ShapeMismatch(expected_found(shape_text(whole), shape_text(stored)),
                          {.field = old_->path + ".weights.gamma"});
    Record flat;
    for (const auto& [name, weight] : weights_)
      flat.set(name, weight.tensor().reshaped({weight.tensor().size()}));
    insert({{"type", "Flatten"}});
    add(layer_, flat);
    insert({{"type", "Reshape"}, {"target_shape", size_list(whole)}});
  }

  /// The decoder notes whether it gave the weights after a Flatten the order of channels-last samples.
  void add_flatten(const Value* notes) {
    const Value* channels = member(notes, "flattened_channels");
    move_channels(/*last=*/channels != nullptr);
    if (channels != nullptr && (shape_.empty() || channels->unsigned_integer() != shape_.back())) {
      throw ShapeMismatch(fmt::format("expected samples with {} channels, as the file has, found others",
                                      value_text(*channels)),
                          {.field = old_->path});
    }
    add(layer_);
  }

  int minor_;
  /// The sample after today's layers so far, and whether its channels have been moved to the end.
  Shape shape_;
  bool channels_last_ = false;
  List layers_;
  List stored_;
  std::vector<std::string> added_;
  bool clamps_softmax_ = false;

  /// The old layer at hand, with its settings as they are being rewritten and its weights.
  const LayerDescription* old_ = nullptr;
  Record layer_;
  Record weights_;
};

/// The old layers as today's `describe` takes them: with their weights, and without `channel_axis`.
List describable_layers(const List& layers, const List& stored) {
  if (layers.size() != stored.size()) {
    throw StructureMismatch(expected_found(counted(layers.size(), "layer"), std::to_string(stored.size())),
                            {.field = "layers"});
  }
  List result;
  for (const Value& value : layers) {
    const FieldValue layer(&value, fmt::format("layers[{}]", result.size()));
    const Record& file = stored[result.size()].record();
    if (!layer["type"].is(ValueType::text)) layer["type"].refuse("the name of a layer type");
    if (*layer["type"].get() != file.at("type")) {
      throw StructureMismatch(expected_found(layer["type"].get()->text(), value_text(file.at("type"))),
                              {.field = layer["type"].path()});
    }
    Record record = value.record();
    if (record.contains("sublayers"))
      throw UnsupportedFormat("RustyML had no sublayers before 0.17", {.field = layer["sublayers"].path()});
    if (const FieldValue axis = layer["channel_axis"]; axis.given() && read_size(axis) != 1)
      throw UnsupportedFormat("a channel_axis other than 1 has no equal among today's layers",
                              {.field = axis.path()});
    record.erase("channel_axis");
    copy_field(file, "weights", record, "weights");
    result.emplace_back(std::move(record));
  }
  return result;
}

}  // namespace

bool is_old_rustyml(const Model& weights) { return old_release_of(weights).has_value(); }

void upgrade_old_rustyml(Record& architecture, Model& weights) {
  if (architecture.contains("nodes"))
    throw UnsupportedFormat("RustyML had no graph models before 0.16", {.field = "nodes"});
  if (record_or_empty(architecture, "origin").contains("upgraded_from")) {
    throw StructureMismatch(
        "these layers were already rewritten for an old RustyML file; load another such file into a new "
        "network");
  }
  const Model old_weights = weights;
  const List& stored = old_weights.fields().at("layers").list();
  Record old = architecture;
  old.set("conventions", "rustyml").set("layers", describable_layers(layers_of(architecture), stored));
  const Description network = describe(old);
  const std::optional<Shape> input =
      network.input_shape ? network.input_shape : rustyml_notes::network_input(old_weights.fields());
  if (!input)
    throw InvalidInput("must be given, since the first layer does not show it", {.field = "input_shape"});

  Upgrader upgrader(old_release_of(old_weights).value(), *input);
  for (std::size_t index = 0; index < stored.size(); ++index)
    upgrader.add_old_layer(network.layers[index], stored[index].record(),
                           layer_notes(old_weights.fields(), index));
  upgrader.finish(architecture.set("input_shape", size_list(*input)), weights);
}

}  // namespace modelkeep::network
