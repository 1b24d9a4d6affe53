// The weight files of GRX, the Ruby library grx-tensor: a count, and then each tensor's shape and doubles.
// They hold no names and no layers. docs/formats/grx.md has the layout.

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "core/text.h"
#include "core/work_scope.h"
#include "formats/format.h"
#include "formats/grx/grx.h"
#include "formats/weight_reader.h"
#include "io/byte_writer.h"
#include "models/network/network.h"
#include "models/network/tensor_order.h"

namespace modelkeep {
namespace {

constexpr std::string_view magic("GRX1\0\0\0\0", 8);
constexpr std::string_view magic_of_any_version = magic.substr(0, 3);
constexpr std::string_view only_version = "1";
constexpr std::endian header_order = std::endian::big;
constexpr std::size_t smallest_tensor_bytes = sizeof(std::uint16_t) + sizeof(std::uint64_t);
constexpr std::size_t max_tensors = 1'000'000;

Match match(const Source& source) {
  if (match_magic(source, magic) == Match::certain) return Match::certain;
  return text_of(source.head()).starts_with(magic_of_any_version) ? Match::likely : Match::no;
}

void read_magic(ByteReader& reader) {
  const std::string_view found = text_of(reader.rest()).substr(0, magic.size());
  if (!magic.starts_with(found)) {
    throw UnsupportedFormat(expected_found(in_quotes(magic), in_quotes(found)), reader.place("magic", 0));
  }
  reader.take("magic", magic.size());
}

Tensor read_tensor(WeightReader& reader) {
  const std::size_t start = reader.offset();
  const auto rank = reader.read<std::uint16_t>("rank", header_order);
  if (rank > max_rank)
    reader.fail("rank", start, fmt::format("expected at most {}, found {}", max_rank, rank));
  Shape shape(rank);
  for (std::size_t& extent : shape) extent = reader.read<std::uint32_t>("shape", header_order);

  const std::size_t count_start = reader.offset();
  const auto count = reader.read<std::uint64_t>("element_count", header_order);
  const auto product = checked_product(shape);
  if (!product) reader.fail("shape", start + sizeof(rank), shape_text(shape) + " is too large for any file");
  if (count != *product) {
    reader.fail("element_count", count_start,
                fmt::format("expected {} for shape {}, found {}", *product, shape_text(shape), count));
  }
  return reader.take_tensor("data", DType::f64, std::move(shape));
}

Decoded decode(const Source& source, const LoadOptions& /*options*/) {
  WeightReader reader(source);
  read_magic(reader);
  const auto count = reader.read<std::uint32_t>("tensor_count", header_order);
  reader.expect_room("tensors", count, smallest_tensor_bytes);
  if (count > max_tensors) {
    throw UnsupportedFormat(fmt::format("expected at most {}, found {}", max_tensors, count),
                            reader.place("tensor_count", magic.size()));
  }
  std::vector<Tensor> tensors;
  for (std::size_t index = 0; index < count; ++index) {
    const auto scope = reader.enter("tensors", index);
    tensors.push_back(read_tensor(reader));
  }
  reader.expect_end();
  return {.model = grx::numbered_tensors(tensors), .version = std::string(only_version)};
}

/// Whether every integer has few enough significant bits to become a double unchanged.
template <class Integer>
bool doubles_hold(const Tensor& tensor) {
  return std::ranges::all_of(tensor.values<Integer>(), [](Integer value) {
    const auto bits = static_cast<std::uint64_t>(value);
    const std::uint64_t magnitude = std::cmp_less(value, 0) ? 0 - bits : bits;
    return 64 - std::countl_zero(magnitude) - std::countr_zero(magnitude) <=
           std::numeric_limits<double>::digits;
  });
}

/// Widens other real numbers, which must keep their values.
Tensor as_doubles(const ByteWriter& writer, const Field& field) {
  const Tensor& tensor = field.value.tensor();
  if (tensor.dtype() == DType::f64) return tensor;
  if ((tensor.dtype() == DType::i64 && !doubles_hold<std::int64_t>(tensor)) ||
      (tensor.dtype() == DType::u64 && !doubles_hold<std::uint64_t>(tensor))) {
    writer.refuse(field.name, "GRX stores doubles, which cannot hold these integers exactly");
  }
  try {
    return {tensor.to_doubles(), tensor.shape()};
  } catch (const StructureMismatch&) {
    writer.refuse(field.name, fmt::format("GRX stores doubles, which cannot hold {}", tensor_text(tensor)));
  }
}

void write_tensor(ByteWriter& writer, const Field& field) {
  const Tensor tensor = as_doubles(writer, field);
  writer.write(static_cast<std::uint16_t>(tensor.rank()), header_order);
  for (const std::size_t extent : tensor.shape()) {
    if (!std::in_range<std::uint32_t>(extent)) {
      writer.refuse(field.name, fmt::format("GRX stores extents in 32 bits, which cannot hold {}", extent));
    }
    writer.write(static_cast<std::uint32_t>(extent), header_order);
  }
  writer.write(std::uint64_t{tensor.size()}, header_order);
  writer.put(tensor.bytes());
}

bool suits(const Model& model) {
  if (network::is_network(model)) return network::is_network_of(model, "grx");
  return network::flat_record_as_tensors(model).kind() == "tensors";
}

void encode(const Model& model, const SaveOptions& options, ByteSink& sink) {
  if (!options.version.empty() && options.version != only_version) {
    throw UnsupportedFormat(expected_found(only_version, in_quotes(options.version)), {.field = "version"});
  }
  const Model weights = network::weights_of(model);
  const Record& tensors = weights.fields().at("tensors").record();
  ByteWriter writer(sink);
  if (tensors.size() > max_tensors) {
    writer.refuse("tensors", fmt::format("expected at most {}, found {}", max_tensors, tensors.size()));
  }
  writer.put(bytes_of(magic));
  writer.write(static_cast<std::uint32_t>(tensors.size()), header_order);
  const auto scope = writer.enter("tensors");
  for (const Field& field : tensors) write_tensor(writer, field);
  writer.flush();
  if (weights.fields().contains("metadata"))
    warn("a GRX file has no place for the metadata, which is left out");
  if (network::has_statistics(model))
    warn("a GRX file has no place for BatchNorm1d's running statistics, which are left out");
  if (const auto warning = network::warning_if_sorted_by_name(tensors)) warn(*warning);
}

}  // namespace

Model grx::numbered_tensors(const std::vector<Tensor>& tensors) {
  const std::size_t digits = std::to_string(std::max<std::size_t>(tensors.size(), 1) - 1).size();
  Record numbered;
  for (const Tensor& tensor : tensors) numbered.set(fmt::format("{:0{}}", numbered.size(), digits), tensor);
  Record fields;
  fields.set("tensors", std::move(numbered)).set("origin", Record{{"format", "grx"}});
  return {"tensors", std::move(fields)};
}

Format grx_format() {
  return {
      .name = "grx", .extension = ".grx", .match = match, .decode = decode, .suits = suits, .encode = encode};
}

}  // namespace modelkeep
