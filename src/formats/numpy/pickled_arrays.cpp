#include "formats/numpy/pickled_arrays.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "core/sizes.h"
#include "formats/numpy/array_type.h"
#include "formats/pickle/python_types.h"

namespace modelkeep::numpy {
namespace {

using pickle::Call;
using pickle::Node;
using pickle::Translator;
using pickle::Type;

constexpr std::string_view bit_generator_constructor = "numpy.random._pickle.__bit_generator_ctor";

/// Makes the values of NumPy's calls. Each public method is a Translator::Constructor.
class PickledArrays {
 public:
  PickledArrays(Translator& translator, bool tag_arrays) : translator_(translator), tag_arrays_(tag_arrays) {}

  /// Up to protocol 4: an empty array, whose state is (1, shape, dtype, is Fortran order, data).
  std::optional<Value> reconstructed(const Call& call) {
    if (!call.arguments->is_tuple_of(3) || call.arguments->at(0).type != Type::global ||
        call.arguments->at(0).text != "numpy.ndarray" || call.state == nullptr ||
        !call.state->is_tuple_of(5)) {
      return std::nullopt;
    }
    const Node& state = *call.state;
    const std::optional<Shape> shape = pickle::sizes_in(state.at(1));
    if (!shape) return std::nullopt;
    if (description_of(state.at(2)).starts_with("|O")) return objects(*shape, state.at(4));
    const bool fortran = state.at(3).integer != 0;
    return marked(array(state.at(2), *shape,
                        fortran ? arrays::column_major_strides(*shape) : arrays::row_major_strides(*shape),
                        state.at(4)));
  }

  /// Protocol 5: (data, dtype, shape, order). With the order "K", one more argument rearranges the axes.
  std::optional<Value> from_buffer(const Call& call) {
    const Node& arguments = *call.arguments;
    const std::optional<Shape> stored =
        arguments.items.size() < 4 ? std::nullopt : pickle::sizes_in(arguments.at(2));
    if (!stored) return std::nullopt;
    const Node& order = arguments.at(3);
    const auto steps =
        order.is_text("F") ? arrays::column_major_strides(*stored) : arrays::row_major_strides(*stored);
    if (order.is_text("C") || order.is_text("F"))
      return marked(array(arguments.at(1), *stored, steps, arguments.at(0)));

    const std::optional<Shape> axes =
        order.is_text("K") && arguments.is_tuple_of(5) ? pickle::sizes_in(arguments.at(4)) : std::nullopt;
    if (!axes || axes->size() != stored->size()) return std::nullopt;
    Shape shape;
    std::vector<std::size_t> strides;
    for (const std::size_t axis : *axes) {
      if (axis >= axes->size() || std::ranges::count(*axes, axis) > 1) return std::nullopt;
      shape.push_back((*stored)[axis]);
      strides.push_back(steps[axis]);
    }
    return marked(array(arguments.at(1), shape, strides, arguments.at(0)));
  }

  std::optional<Value> scalar(const Call& call) {
    std::optional<Value> content = call.arguments->is_tuple_of(2)
                                       ? array(call.arguments->at(0), {}, {}, call.arguments->at(1))
                                       : std::nullopt;
    return content ? std::optional<Value>(Tagged("numpy.scalar", std::move(*content))) : std::nullopt;
  }

  std::optional<Value> random_state(const Call& call) { return with_state("numpy.random_state", call.state); }

  /// NumPy 1 gives the state to the generator, and NumPy 2 to the bit generator that is its argument.
  std::optional<Value> generator(const Call& call) {
    const Node* state = call.state;
    if (state == nullptr && call.arguments->is_tuple_of(1) &&
        call.arguments->at(0).called() == bit_generator_constructor)
      state = call.arguments->at(0).call->state;
    return with_state("numpy.generator", state != nullptr && state->is_tuple_of(2) ? &state->at(0) : state);
  }

 private:
  /// Such as "<f4", from a call of numpy.dtype whose state is (version, byte order, ...). Empty for other
  /// nodes.
  std::string description_of(const Node& dtype) {
    constexpr std::size_t longest_name = 16;
    const Node* state = dtype.called() == "numpy.dtype" ? dtype.call->state : nullptr;
    if (state == nullptr || state->type != Type::tuple || state->items.size() < 8 ||
        dtype.call->arguments->items.empty())
      return {};
    const Node& name = dtype.call->arguments->at(0);
    const Node& order = state->at(1);
    if (!name.is_text() || name.text.size() > longest_name || !order.is_text() || order.text.size() != 1)
      return {};
    std::string description = fmt::format("{}{}", order.text, name.text);
    if (name.text != "M8" && name.text != "m8") return description;

    // The state of a time ends with (metadata, (unit, how many of the unit, 1, 1)).
    const Node& last = *state->items.back();
    if (!last.is_tuple_of(2) || !last.at(1).is_tuple_of(4)) return {};
    const std::optional<std::string_view> unit = translator_.bytes(last.at(1).at(0));
    const std::int64_t count = last.at(1).at(1).integer;
    if (!unit || unit->size() > longest_name) return {};
    if (*unit == "generic") return description;
    return fmt::format("{}[{}{}]", description, count == 1 ? "" : std::to_string(count), *unit);
  }

  std::optional<Value> array(const Node& dtype, Shape shape, std::vector<std::size_t> strides,
                             const Node& data) {
    const std::optional<ArrayType> type = array_type(description_of(dtype));
    const std::optional<std::string_view> bytes = translator_.bytes(data);
    const std::optional<std::size_t> count = checked_product(shape);
    if (!type || !bytes || !count || checked_product(*count, type->element.bytes) != bytes->size())
      return std::nullopt;
    translator_.spend(bytes->size() + (pickle::value_bytes * (4 + shape.size())));
    return type->array_of(arrays::copy_view({type->element, std::move(shape), std::move(strides)},
                                            std::as_bytes(std::span(*bytes))));
  }

  /// An array of Python objects, which are listed in row-major order whatever the array's own. A Tensor can
  /// hold them only if they are text.
  std::optional<Value> objects(const Shape& shape, const Node& items) {
    if (items.type != Type::list || checked_product(shape) != items.items.size()) return std::nullopt;
    if (!std::ranges::all_of(items.items, [](const Node* item) { return item->is_text(); })) {
      Record parts{{"shape", pickle::list_of_sizes(shape)}};
      parts.set("items", translator_.member("items", items));
      return Tagged("pickle.array", std::move(parts));
    }
    translator_.spend(pickle::value_bytes * (items.items.size() + shape.size()));
    std::vector<std::string> texts;
    for (const Node* item : items.items) texts.push_back(translator_.text(*item));
    return marked(Tensor(std::move(texts), shape));
  }

  [[nodiscard]] std::optional<Value> marked(std::optional<Value> array) const {
    if (!tag_arrays_ || !array || array->type() != ValueType::tensor) return array;
    return Tagged("numpy.ndarray", std::move(*array));
  }

  std::optional<Value> with_state(const char* tag, const Node* state) {
    if (state == nullptr || pickle::setting_in(*state, "bit_generator") == nullptr) return std::nullopt;
    // Inside a tag of NumPy's, a bare tensor is NumPy's too.
    const bool outside = std::exchange(tag_arrays_, false);
    Value content = translator_.value(*state);
    tag_arrays_ = outside;
    return Tagged(tag, std::move(content));
  }

  Translator& translator_;
  bool tag_arrays_;
};

}  // namespace

void know_pickled_arrays(Translator& translator, bool tag_arrays) {
  const auto maker = std::make_shared<PickledArrays>(translator, tag_arrays);
  const auto know = [&](std::string name, std::optional<Value> (PickledArrays::*make)(const Call&),
                        bool state) {
    translator.know_call(std::move(name), [maker, make](const Call& call) { return ((*maker).*make)(call); },
                         {.state = state});
  };
  know("numpy.core.multiarray._reconstruct", &PickledArrays::reconstructed, true);
  know("numpy.core.numeric._frombuffer", &PickledArrays::from_buffer, false);
  know("numpy.core.multiarray.scalar", &PickledArrays::scalar, false);
  know("numpy.random._pickle.__randomstate_ctor", &PickledArrays::random_state, true);
  know("numpy.random._pickle.__generator_ctor", &PickledArrays::generator, true);
  translator.know_name(std::string(bit_generator_constructor));
  for (const char* name :
       {"ndarray", "dtype", "random._mt19937.MT19937", "random._pcg64.PCG64", "random._pcg64.PCG64DXSM",
        "random._philox.Philox", "random._sfc64.SFC64", "random.bit_generator.SeedSequence",
        "random.bit_generator.__pyx_unpickle_SeedSequence"}) {
    translator.know_name(fmt::format("numpy.{}", name));
  }
}

}  // namespace modelkeep::numpy
