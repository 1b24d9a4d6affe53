#include <gtest/gtest.h>

#include <bit>
#include <limits>

#include "modelkeep/file.h"
#include "modelkeep/sequential.h"
#include "modelkeep/weights.h"
#include "support/checks.h"
#include "support/files.h"

namespace modelkeep::testing {
namespace {

Bytes from_hex(std::string_view hex) {
  std::string digits(hex);
  std::erase(digits, ' ');
  Bytes bytes;
  for (std::size_t i = 0; i < digits.size(); i += 2) {
    bytes.push_back(static_cast<std::byte>(std::stoi(digits.substr(i, 2), nullptr, 16)));
  }
  return bytes;
}

Bytes as_grx(const Model& model) { return save_to_bytes(model, {.format = "grx"}); }
Model tensors_model(const Record& tensors) { return {"tensors", Record{{"tensors", tensors}}}; }
std::filesystem::path json_of(std::filesystem::path path) { return path.replace_extension(".json"); }

template <class Expected>
std::string load_error(const Bytes& bytes) {
  return error_of<Expected>([&] { return load(bytes); });
}

std::vector<Shape> listed_shapes(const std::filesystem::path& path) {
  const Value description = read_json(json_of(path));
  std::vector<Shape> shapes;
  for (const Value& tensor : description.record().at("tensors").list()) {
    const std::vector<double> extents = flatten_numbers(tensor.record().at("shape"));
    shapes.emplace_back(extents.begin(), extents.end());
  }
  return shapes;
}

const std::filesystem::path xor_file = fixture_path("grx/1/xor_mlp.grx");

TEST(GrxFile, ComesBackByteForByteThroughThePortableFile) {
  for (const auto& path : fixture_files("grx", ".grx")) {
    SCOPED_TRACE(path);
    for (const std::string& architecture : {std::string(), json_of(path).string()}) {
      const Model model = load(path, {.architecture = architecture});
      EXPECT_EQ(as_grx(model), read_bytes(path));
      EXPECT_EQ(as_grx(load(save_to_bytes(model))), read_bytes(path));
    }
  }
}

TEST(GrxFile, KeepsEveryBitOfSpecialValues) {
  const auto path = fixture_path("grx/1/special_values.grx");
  const Value description = read_json(json_of(path));
  const std::vector<Tensor> tensors = load_weights(path, listed_shapes(path));
  for (std::size_t index = 0; index < tensors.size(); ++index) {
    const List& bits = description.record().at("tensors").list()[index].record().at("bits").list();
    ASSERT_EQ(bits.size(), tensors[index].size());
    for (std::size_t i = 0; i < bits.size(); ++i) {
      EXPECT_EQ(std::bit_cast<std::uint64_t>(tensors[index].values<double>()[i]),
                std::stoull(bits[i].text(), nullptr, 16));
    }
  }
}

TEST(GrxFile, HasABigEndianHeaderAndLittleEndianData) {
  const Bytes bytes = from_hex(
      "4752583100000000 00000003"
      "0002 00000001 00000002 0000000000000002 000000000000f03f 00000000000000c0"
      "0000 0000000000000001 000000000000e03f"
      "0002 00000000 00000105 0000000000000000");
  const Record tensors{{"0", Tensor(std::vector{1.0, -2.0}, {1, 2})},
                       {"1", Tensor(std::vector{0.5}, {})},
                       {"2", Tensor(std::vector<double>(), {0, 261})}};
  EXPECT_EQ(load(bytes).fields().at("tensors").record(), tensors);
  EXPECT_EQ(as_grx(tensors_model(tensors)), bytes);
}

TEST(GrxFile, MayHoldNoTensors) {
  const Bytes bytes = from_hex("4752583100000000 00000000");
  EXPECT_EQ(as_grx(load(save_to_bytes(load(bytes)))), bytes);
}

TEST(GrxReader, RefusesWhatTheGemLetsThrough) {
  Bytes bytes = read_bytes(xor_file);
  bytes.at(29) = std::byte{3};
  EXPECT_EQ(load_error<CorruptFile>(bytes),
            "byte 22: tensors[0].element_count: expected 4 for shape [2, 2], found 3");

  bytes = read_bytes(xor_file);
  bytes.pop_back();
  EXPECT_EQ(load_error<CorruptFile>(bytes),
            "byte 140: tensors[3].data: the file is cut off: expected 8 more bytes, found 7 bytes");

  bytes.resize(150);
  EXPECT_EQ(load_error<CorruptFile>(bytes), "byte 148: expected the end of the file, found 2 more bytes");
}

TEST(GrxReader, RefusesEveryTruncation) {
  const Bytes bytes = read_bytes(xor_file);
  for (std::size_t size = 1; size < bytes.size(); ++size) {
    EXPECT_THROW((void)load(std::span(bytes).first(size)), CorruptFile) << size;
  }
}

TEST(GrxReader, RefusesSizesThatTheFileCannotHold) {
  for (const char* body :
       {"ffffffff", "00000001 ffff 0000000000000001", "00000001 0001 ffffffff 00000000ffffffff",
        "00000001 0002 80000000 80000000 4000000000000000",
        "00000001 0003 80000000 80000000 00000004 0000000000000000"}) {
    EXPECT_THROW((void)load(from_hex(std::string("4752583100000000") + body)), CorruptFile) << body;
  }
}

TEST(GrxReader, RefusesAnotherVersion) {
  Bytes bytes = read_bytes(xor_file);
  bytes.at(3) = std::byte{'2'};
  EXPECT_TRUE(load_error<UnsupportedFormat>(bytes).starts_with("byte 0: magic: expected \"GRX1"));
}

TEST(GrxWriter, WidensNumbersThatKeepTheirValue) {
  constexpr auto lowest = std::numeric_limits<std::int64_t>::min();
  const Model model =
      tensors_model({{"z", std::vector{0.1F}}, {"a", std::vector<std::int64_t>{0, -3, lowest}}});
  const Record widened{{"0", std::vector{double{0.1F}}}, {"1", std::vector{0.0, -3.0, -0x1p63}}};
  EXPECT_EQ(load(as_grx(model)).fields().at("tensors").record(), widened);
}

TEST(GrxWriter, RefusesByNameWhatItCannotHold) {
  const auto error = [](const Value& tensor) {
    return error_of<UnsupportedFormat>([&] { return as_grx(tensors_model({{"x", tensor}})); });
  };
  EXPECT_EQ(error(std::vector{(std::int64_t{1} << 53) + 1}),
            "tensors.x: GRX stores doubles, which cannot hold these integers exactly");
  EXPECT_EQ(error(std::vector<std::string>{"a"}),
            "tensors.x: GRX stores doubles, which cannot hold text [1]");
  EXPECT_EQ(error(Tensor(std::vector<double>(), {0, std::size_t{1} << 32U})),
            "tensors.x: GRX stores extents in 32 bits, which cannot hold 4294967296");
}

TEST(GrxShapes, LoadAndSaveEveryFixture) {
  const ScratchFolder folder;
  for (const auto& path : fixture_files("grx", ".grx")) {
    const std::vector<Tensor> tensors = load_weights(path, listed_shapes(path));
    save_weights(tensors, folder / "copy.grx");
    EXPECT_EQ(read_bytes(folder / "copy.grx"), read_bytes(path));
    save_weights(tensors, folder / "copy.safetensors");
    EXPECT_EQ(load_weights(folder / "copy.safetensors", listed_shapes(path)), tensors);
  }
}

TEST(GrxShapes, NameTheIndexTheExpectedAndTheFound) {
  EXPECT_EQ(error_of<StructureMismatch>([] { return load_weights(xor_file, {{2, 2}, {2}}); }),
            xor_file.string() + ": tensors: expected 2 tensors, found 4");
  EXPECT_EQ(error_of<ShapeMismatch>([] { return load_weights(xor_file, {{2, 2}, {2}, {2}, {1}}); }),
            xor_file.string() + ": tensors[2]: expected shape [2], found [1, 2]");
  EXPECT_THROW((void)load_weights(fixture_path("rustyml_network/1/mlp.bin"), {}), StructureMismatch);
  EXPECT_THROW((void)load_weights(fixture_path("grx/1/absent.grx"), {}), IoError);
}

Sequential xor_layers(std::size_t outputs = 1) {
  Sequential network;
  network.add("Linear", {{"in_features", 2}, {"out_features", 2}}).add("ReLU");
  network.add("Linear", {{"in_features", 2}, {"out_features", outputs}}).add("Sigmoid");
  return network;
}

TEST(GrxSequential, LoadsRunsAndSaves) {
  Sequential network = xor_layers();
  network.load_weights(xor_file);
  const Tensor answers = network.predict(Tensor(std::vector{0.0, 0.0, 0.0, 1.0, 1.0, 1.0}, {3, 2}));
  EXPECT_TRUE(all_close(answers.values<double>(),
                        std::vector{4.5397868702434395e-05, 0.9999546021312976, 4.5397868702434395e-05},
                        1e-12));

  const ScratchFolder folder;
  network.save_weights(folder / "net.safetensors");
  Sequential copy = xor_layers();
  copy.load_weights(folder / "net.safetensors");
  copy.save_weights(folder / "net.grx");
  EXPECT_EQ(read_bytes(folder / "net.grx"), read_bytes(xor_file));
}

TEST(GrxSequential, StaysUntouchedByAFileThatDoesNotFit) {
  Sequential wider = xor_layers(3);
  EXPECT_EQ(error_of<ShapeMismatch>([&] { wider.load_weights(xor_file); }),
            xor_file.string() + ": layers[2].weight (tensor 2): expected shape [3, 2], found [1, 2]");
  EXPECT_TRUE(wider.weights(0).empty());

  Sequential network = xor_layers();
  network.load_weights(xor_file);
  const auto other = fixture_path("grx/1/embedding_linear.grx");
  EXPECT_EQ(error_of<StructureMismatch>([&] { network.load_weights(other); }),
            other.string() + ": tensors: expected 4 tensors, found 3");
  EXPECT_EQ(as_grx(network.model()), read_bytes(xor_file));
}

TEST(GrxWriter, TakesARecordOfNothingButTensors) {
  const Record named{{"weight", Tensor(std::vector{1.0, 2.0}, {1, 2})}, {"bias", std::vector{3.0}}};
  const Model record("record", named);
  EXPECT_EQ(as_grx(record), as_grx(tensors_model(named)));
  EXPECT_EQ(architecture_template(record), architecture_template(tensors_model(named)));
  EXPECT_THROW(as_grx(Model("record", Record(named).set("epoch", 2))), UnsupportedFormat);
}

TEST(GrxShapes, WarnOfTensorsThatWereSortedByName) {
  std::vector<std::string> warnings;
  const WorkOptions work{.on_warning = [&](std::string_view text) { warnings.emplace_back(text); }};
  const Record sorted{{"10", std::vector{1.0}}, {"2", std::vector{2.0}}};
  const ScratchFolder folder;
  save(sorted, folder / "a.safetensors", {.durable = false});
  (void)load_weights(folder / "a.safetensors", {{1}, {1}}, {.work = work});
  (void)save_to_bytes(tensors_model(sorted), {.format = "grx", .work = work});
  ASSERT_EQ(warnings.size(), 2);
  for (const std::string& warning : warnings) EXPECT_TRUE(warning.starts_with(R"("10" comes before "2")"));
}

}  // namespace
}  // namespace modelkeep::testing
