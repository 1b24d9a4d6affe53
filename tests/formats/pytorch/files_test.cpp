// Files that the real PyTorch and NumPy wrote, from tests/interop/freeze_pytorch.py and freeze_numpy.py.

#include <gmock/gmock.h>

#include <map>

#include "core/text.h"
#include "io/hex.h"
#include "modelkeep/file.h"
#include "modelkeep/verify.h"
#include "support/checks.h"
#include "support/files.h"

namespace modelkeep::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

const std::map<std::string, DType> dtype_by_torch_name = {
    {"uint8", DType::u8},           {"uint16", DType::u16},    {"uint32", DType::u32},
    {"uint64", DType::u64},         {"int8", DType::i8},       {"int16", DType::i16},
    {"int32", DType::i32},          {"int64", DType::i64},     {"float16", DType::f16},
    {"float32", DType::f32},        {"float64", DType::f64},   {"bfloat16", DType::bf16},
    {"bool", DType::boolean},       {"complex64", DType::c64}, {"float8_e4m3fn", DType::f8_e4m3},
    {"float8_e5m2", DType::f8_e5m2}};

void expect_listed_tensors(const std::filesystem::path& path, const Record& listed) {
  for (const Field& expected : listed) {
    SCOPED_TRACE(expected.name);
    const Tensor found = load_tensor(path, expected.name);
    const List& parts = expected.value.list();
    EXPECT_EQ(found.dtype(), dtype_by_torch_name.at(parts[0].text()));
    EXPECT_EQ(std::vector<double>(found.shape().begin(), found.shape().end()), flatten_numbers(parts[1]));
    EXPECT_EQ(to_hex(text_of(found.bytes())), parts[2].text());
  }
}

TEST(PytorchFiles, HoldTheTensorsThatTorchLoadFindsAndSoDoTheirConversions) {
  const ScratchFolder folder;
  for (const auto& listing : fixture_files("pytorch", ".json")) {
    std::filesystem::path path = listing;
    path.replace_extension(listing.stem() == "pytorch_model" ? ".bin" : ".pt");
    SCOPED_TRACE(path);
    const Value listed = read_json(listing);
    expect_listed_tensors(path, listed.record());
    save(load(path), folder / "converted.safetensors", {.durable = false});
    expect_listed_tensors(folder / "converted.safetensors", listed.record());
    EXPECT_EQ(verify(path).checksummed, listing.stem() != "legacy");
  }
}

TEST(PytorchFiles, HoldTheSamePlainValuesWhicheverPythonWroteThem) {
  const Record newest = load(fixture_path("pytorch/2.16/protocol5.pt")).fields().at("plain").record();
  EXPECT_EQ(newest.at("text").text(), "größe");
  EXPECT_EQ(newest.at("started"), Value(Tagged("python.datetime", "2024-02-29T12:30:15.000250")));
  EXPECT_THAT(newest.at("numbers").list(),
              ElementsAre(Value(-1), Value(std::int64_t{1} << 40U), Value(std::uint64_t{1} << 63U),
                          Value(Tagged("int", "-0x400000000000000000")), Value(0.5), Value(true), Value(),
                          Value(Tagged("numpy.scalar", Tensor(std::vector{1.5F}, {})))));
  for (const char* name : {"1.0/legacy.pt", "1.6/legacy.pt", "1.6/zip.pt", "2.16/legacy.pt", "2.16/zip.pt"}) {
    const LoadOptions options{
        .work = {.on_warning = [](std::string_view message) { ADD_FAILURE() << message; }}};
    const Model model = load(fixture_path("pytorch") / name, options);
    for (const Field& field : newest)
      EXPECT_EQ(model.fields().at("plain").record().at(field.name), field.value) << name;
  }
}

TEST(PytorchFiles, AWholeModuleIsInertDataWithItsWeights) {
  for (const auto& path : fixture_files("pytorch", ".pth")) {
    std::string warning;
    const LoadOptions options{.work = {.on_warning = [&](std::string_view message) { warning = message; }}};
    EXPECT_THAT(load_tensor(path, "value.state._parameters.weight", options).to_doubles(), ElementsAre(1, 2));
    EXPECT_THAT(warning, HasSubstr("not run, and kept as inert data: __main__.Scale"));
  }
}

TEST(PytorchFiles, LoadingOneTensorReadsNoOther) {
  const ScratchFolder folder;
  std::string content = read_text(fixture_path("pytorch/2.16/small.pt"));
  const std::vector<std::int64_t> stored = {3, 4, 5};
  content.at(content.find(text_of(std::as_bytes(std::span(stored))))) = 9;
  write_text(folder / "damaged.pt", content);
  EXPECT_THAT(load_tensor(folder / "damaged.pt", "weight").to_doubles(), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(error_of<CorruptFile>([&] { return load_tensor(folder / "damaged.pt", "tail"); }),
              HasSubstr("tail: the entry \"small/data/1\" is damaged: expected the CRC-32"));
}

/// Whether the bytes are refused, or else open as `original`.
bool is_refused_or_unchanged(std::span<const std::byte> bytes, const Model& original) {
  try {
    return load(bytes, {.format = original.fields().contains("matrix") ? "numpy" : "pytorch"}).fields() ==
           original.fields();
  } catch (const CorruptFile&) {
    return true;
  } catch (const UnsupportedFormat&) {
    return true;
  }
}

TEST(ZipForms, NoChangedByteChangesWhatIsRead) {
  for (const char* name : {"pytorch/2.16/small.pt", "numpy/2.4/compressed.npz", "numpy/1.16/stored.npz"}) {
    Bytes bytes = read_bytes(fixture_path(name));
    const Model original = load(bytes);
    for (std::size_t at = 0; at < bytes.size(); ++at) {
      const std::byte change{static_cast<std::uint8_t>(1U << (at % 8))};
      bytes[at] ^= change;
      EXPECT_TRUE(is_refused_or_unchanged(bytes, original)) << name << ", byte " << at;
      bytes[at] ^= change;
    }
  }
}

TEST(PytorchFiles, AFileThatIsCutOffSaysSo) {
  for (const char* name :
       {"pytorch/2.16/small.pt", "pytorch/1.6/legacy.pt", "numpy/2.4/matrix.npy", "numpy/2.4/stored.npz"}) {
    const Bytes bytes = read_bytes(fixture_path(name));
    for (std::size_t size = 21; size < bytes.size(); size += 5) {
      EXPECT_THAT(error_of<CorruptFile>([&] { return load(std::span(bytes).first(size)); }),
                  HasSubstr("cut off"))
          << name << ", " << size << " bytes";
    }
  }
}

}  // namespace
}  // namespace modelkeep::testing
