// The toy kind and the toy format that docs/architecture.md quotes. They are compiled and run here, so that
// the recipes cannot go out of date, but they are not in the library's tables.

#include <cmath>

#include "core/text.h"
#include "formats/format.h"
#include "io/byte_reader.h"
#include "io/byte_writer.h"
#include "models/classical/blocks.h"
#include "models/classical/learned.h"
#include "support/checks.h"

namespace modelkeep {
namespace {

class DistanceToCenter : public Predictor {
 public:
  explicit DistanceToCenter(Fields& fields)
      : center_(finite_vector(fields, "center")), squared_(fields.flag("squared", false)) {}

  [[nodiscard]] Signature signature() const override {
    return {.methods = {Method::predict}, .input_width = center_.size()};
  }

  [[nodiscard]] Tensor run(Method /*method*/, const TensorView& rows) const override {
    return map_rows(rows, {.work = center_.size()}, std::nullopt, [&](const RowBlock& block, double* out) {
      for (std::size_t i = 0; i < block.count; ++i) {
        double sum = 0;
        for (std::size_t j = 0; j < center_.size(); ++j) sum += std::pow(block.row(i)[j] - center_[j], 2);
        out[i] = squared_ ? sum : std::sqrt(sum);
      }
      block.require_finite(out, 1);
    });
  }

 private:
  std::span<const double> center_;
  bool squared_;
};

constexpr std::string_view line_magic = "LINE";

Decoded decode_line(const Source& source, const LoadOptions& /*options*/) {
  ByteReader reader(source.bytes());
  if (text_of(reader.take("magic", line_magic.size())) != line_magic)
    reader.fail("magic", 0, "expected LINE");
  const auto count = reader.read<std::uint32_t>("count");
  const Tensor coefficients = reader.read_tensor("coefficients", DType::f64, {count});
  reader.expect_end();
  const Record fields = {{"coefficients", coefficients}, {"origin", Record{{"format", "line"}}}};
  return {.model = Model("linear_regressor", fields), .version = "1"};
}

void encode_line(const Model& model, const SaveOptions& /*options*/, ByteSink& sink) {
  ByteWriter writer(sink);
  const Value* coefficients = model.fields().find("coefficients");
  if (coefficients == nullptr || coefficients->tensor().rank() != 1)
    writer.refuse("coefficients", "a line file holds a fitted model with one output");
  if (model.fields().contains("intercepts")) writer.refuse("intercepts", "a line file has no intercept");
  writer.put(bytes_of(line_magic));
  writer.write(static_cast<std::uint32_t>(coefficients->tensor().size()));
  writer.put(coefficients->tensor().bytes());
  writer.flush();
}

}  // namespace

Format line_format();

Format line_format() {
  return {.name = "line",
          .extension = ".line",
          .match = [](const Source& source) { return match_magic(source, line_magic); },
          .decode = decode_line,
          .suits = [](const Model& model) { return model.kind() == "linear_regressor"; },
          .encode = encode_line};
}

namespace {

TEST(Recipes, TheToyKindValidatesAndPredicts) {
  const Kind kind = {"distance", open_as<DistanceToCenter>};
  const Record record = {{"center", std::vector{1.0, 1.0}}};
  Fields fields(record);
  const Tensor rows(std::vector{4.0F, 5.0F, 1.0F, 1.0F}, {2, 2});
  EXPECT_EQ(kind.open(fields)->run(Method::predict, rows), Tensor(std::vector{5.0, 0.0}));

  const Record empty;
  Fields absent(empty);
  EXPECT_TRUE(testing::error_of([&] { return kind.open(absent); }).starts_with("center: "));
}

TEST(Recipes, TheToyFormatRoundTripsAndRefusesByName) {
  const Format format = line_format();
  Record fields = {{"coefficients", std::vector{2.0, -1.0}}};
  MemorySink sink;
  format.encode({"linear_regressor", fields}, {}, sink);
  const Bytes bytes = std::move(sink).take();
  EXPECT_EQ(format.match({bytes, ""}), Match::certain);
  EXPECT_EQ(format.decode({bytes, ""}, {}).model.predict(std::vector{3.0, 1.0}), Tensor(std::vector{5.0}));

  const Source cut_off({bytes.data(), 12}, "");
  EXPECT_TRUE(testing::error_of<CorruptFile>([&] {
                return format.decode(cut_off, {});
              }).starts_with("byte 8: coefficients: "));
  const Model shifted("linear_regressor", fields.set("intercepts", std::vector{1.0}));
  MemorySink unused;
  EXPECT_EQ(testing::error_of<UnsupportedFormat>([&] { format.encode(shifted, {}, unused); }),
            "intercepts: a line file has no intercept");
}

}  // namespace
}  // namespace modelkeep
