#include "modelkeep/file.h"

#include <gtest/gtest.h>

#include <set>

#include "core/text.h"
#include "support/checks.h"
#include "support/files.h"

namespace modelkeep::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

fs::path fixture(const std::string& name) { return fixture_path("rustyml_network/" + name + ".bin"); }
std::string json_of(fs::path path) { return path.replace_extension(".json").string(); }

std::vector<fs::path> fixtures_of(std::initializer_list<std::string> formats) {
  std::vector<fs::path> all;
  for (const std::string& format : formats) {
    for (fs::path& path : fixture_files("rustyml_network/" + format, ".bin")) all.push_back(std::move(path));
  }
  return all;
}

Bytes as_rustyml(const Model& model, const std::string& release = "") {
  return save_to_bytes(model, {.format = "rustyml", .version = release});
}

/// The magic and then `body`.
Bytes file_with(const std::string& body) {
  const std::string text = "\xCD\x98\xB5\x92\x05" + body;
  return {bytes_of(text).begin(), bytes_of(text).end()};
}

template <class Expected>
std::string load_error(const Bytes& bytes) {
  return error_of<Expected>([&] { return load(bytes); });
}

std::string save_error(const Model& model, const std::string& release) {
  return error_of<UnsupportedFormat>([&] { return as_rustyml(model, release); });
}

Model one_layer(const std::string& type, const Record& weights) {
  return {"network_weights", Record{{"layers", List{Record{{"type", type}, {"weights", weights}}}}}};
}

Tensor ones(const Shape& shape) {
  std::size_t size = 1;
  for (const std::size_t extent : shape) size *= extent;
  return {std::vector<float>(size, 1), shape};
}

const Record& weights_at(const Model& model, std::size_t layer) {
  return model.fields().at("layers").list().at(layer).record().at("weights").record();
}

TEST(RustymlNetworkFile, FixturesHoldAll65LayerTypes) {
  std::set<std::string> types;
  for (const auto& path : fixtures_of({"1"})) {
    const Model model = load(path);
    for (const Value& layer : model.fields().at("layers").list())
      types.insert(layer.record().at("type").text());
  }
  EXPECT_EQ(types.size(), 65U);
}

TEST(RustymlNetworkFile, ComesBackByteForByteThroughThePortableFile) {
  for (const auto& path : fixtures_of({"1", "3", "4"})) {
    SCOPED_TRACE(path);
    const Model model = load(path);
    EXPECT_EQ(as_rustyml(model), read_bytes(path));
    EXPECT_EQ(as_rustyml(load(save_to_bytes(model))), read_bytes(path));
  }
}

TEST(RustymlNetworkFile, ComesBackByteForByteWithItsArchitectureAttached) {
  for (const auto& path : fixtures_of({"1", "3", "4"})) {
    if (path.stem() == "graph" || path.stem() == "sublayers") continue;
    SCOPED_TRACE(path);
    EXPECT_EQ(as_rustyml(load(save_to_bytes(load(path, {.architecture = json_of(path)})))), read_bytes(path));
  }
}

TEST(RustymlNetworkFile, KeepsWhatUserDefinedLayersWrite) {
  const std::string one = "\0\0\x80\x3F"s;
  const std::vector<std::string> bodies = {
      "\1\0"s,
      "\1\1\7Unknown\7Unknown\0\1\1\1\1"s + one + "\1\1\1\1" + one,
      "\1\1\11Embedding\0\0\1\1\1\1"s + one + "\1\1\1\1" + one,
      "\1\1\5Dense\2()\15"s,
      "\1\1\3Add\7Unknown\15"s,
      "\3\1\4GELU\1\0\2\5count\1\0\1"s + one + "\13moving_mean\0\2\0\7\0"s,
      "\4\1\4Pair\0\0\1\4left\4Leaf\1\1\0\1\1x\1\0\1"s + one + "\0"s,
  };
  for (const std::string& body : bodies) {
    EXPECT_EQ(as_rustyml(load(save_to_bytes(load(file_with(body))))), file_with(body)) << printable(body);
  }
}

TEST(RustymlNetworkReader, AlignsNeighbouringArraysWhereverTheyLie) {
  const std::vector<float> values = {0.1F, -0.7F};
  const std::string scalar_header = "\1\0\1"s;
  for (std::string padding; padding.size() < sizeof(float); padding += ' ') {
    std::string body = "\1\1\1T"s + static_cast<char>(padding.size()) + padding + "\12";
    for (const float& value : values)
      body.append(scalar_header).append(text_of(std::as_bytes(std::span(&value, 1))));
    const Model model = load(file_with(body));
    const Record expected{{"gamma", Tensor(std::vector{values[0]}, {})},
                          {"beta", Tensor(std::vector{values[1]}, {})}};
    EXPECT_EQ(weights_at(model, 0), expected);
    for (const Field& array : weights_at(model, 0)) {
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(array.value.tensor().data()) % alignof(float), 0U);
    }
  }
}

TEST(RustymlNetworkConversion, BetweenFormats3And4GivesTheCratesOwnBytes) {
  for (const auto& path : fixtures_of({"3"})) {
    SCOPED_TRACE(path);
    const fs::path newer = fixture("4/" + path.stem().string());
    EXPECT_EQ(as_rustyml(load(path), "0.17"), read_bytes(newer));
    EXPECT_EQ(as_rustyml(load(newer), "0.16"), read_bytes(path));
  }
}

// Only `origin` may differ: format 1 has no build shapes, and the others no output shapes.
TEST(RustymlNetworkConversion, ToAndFromFormat1GivesTheCratesOwnLayers) {
  const auto layers = [](const Bytes& bytes) { return load(bytes).fields().at("layers"); };
  for (const auto& path : fixtures_of({"1"})) {
    if (path.stem().string().starts_with("cnn_")) continue;
    SCOPED_TRACE(path);
    for (const auto& [format, release] : {std::pair{"3/", "0.16"}, {"4/", "0.17"}}) {
      const fs::path newer = fixture(format + path.stem().string());
      const Bytes up = as_rustyml(load(path), release);
      const Bytes down = as_rustyml(load(newer), "0.15");
      EXPECT_EQ(up.at(5), read_bytes(newer).at(5));
      EXPECT_EQ(down.at(5), std::byte{1});
      EXPECT_EQ(layers(up), layers(read_bytes(newer)));
      EXPECT_EQ(layers(down), layers(read_bytes(path)));
    }
  }
}

TEST(RustymlNetworkConversion, FillsAbsentArraysForFormat1AndSaysSo) {
  std::vector<std::string> warnings;
  SaveOptions options{.format = "rustyml", .version = "0.15"};
  options.work.on_warning = [&](std::string_view text) { warnings.emplace_back(text); };
  const Model filled = load(save_to_bytes(load(fixture("4/absent_arrays")), options));
  EXPECT_EQ(weights_at(filled, 1).at("beta").tensor(), Tensor(std::vector<float>(4, 0)));
  EXPECT_EQ(weights_at(filled, 3).at("gamma").tensor(), ones({4}));
  ASSERT_EQ(warnings.size(), 6U);
  EXPECT_TRUE(warnings[4].starts_with("layers[4]: this LayerNormalization has no arrays"));
  EXPECT_EQ(warnings[0],
            "layers[0].weights.bias: format 1 cannot leave this array out, so it is written as zeros, which "
            "change no answer");

  const auto bias_of = [](const std::string& type, const Shape& kernel) {
    return weights_at(load(as_rustyml(one_layer(type, {{"kernel", ones(kernel)}}), "0.15")), 0)
        .at("bias")
        .tensor()
        .shape();
  };
  EXPECT_EQ(bias_of("Dense", {2, 3}), (Shape{1, 3}));
  EXPECT_EQ(bias_of("Conv1D", {1, 2, 3}), Shape{3});
  EXPECT_EQ(bias_of("Conv1DTranspose", {1, 2, 3}), Shape{2});
  EXPECT_EQ(bias_of("DepthwiseConv1D", {1, 2, 3}), Shape{6});
}

TEST(RustymlNetworkConversion, RefusesByNameWhatAReleaseCannotHold) {
  EXPECT_EQ(save_error(load(fixture("1/embedding")), "0.14"),
            "layers[0].type: RustyML 0.14 has no Embedding layer; it came with 0.15");
  EXPECT_EQ(save_error(load(fixture("3/sequences")), "0.15"),
            "layers[2].type: RustyML 0.15 has no Reverse(1) layer; it came with 0.16");
  EXPECT_EQ(save_error(load(fixture("3/graph")), "0.15"),
            "layers[1].type: RustyML 0.15 has no Add layer; it came with 0.16");
  EXPECT_EQ(save_error(load(fixture("4/smooth_activations")), "0.16"),
            "layers[2].type: RustyML 0.16 has no GELU layer; it came with 0.17");
  EXPECT_EQ(save_error(load(fixture("4/sublayers")), "0.16"),
            "layers[0].sublayers: RustyML 0.16 cannot store sublayers; 0.17 can");
  EXPECT_EQ(save_error(one_layer("Mine", {{"w", ones({1})}}), "0.15"),
            "layers[0].weights.w: format 1 has no place for this array of a \"Mine\" layer");
  EXPECT_EQ(save_error(one_layer("Dense", {{"bias", ones({1, 1})}}), "0.15"),
            "layers[0].weights.kernel: format 1 needs this array");
  EXPECT_EQ(save_error(one_layer("Dense", {{"kernel", ones({0, std::size_t{1} << 40U})}}), "0.15"),
            "layers[0].weights.bias: format 1 needs this array");
  EXPECT_EQ(save_error(one_layer("Dense", {{"kernel", ones({1, 1, 1})}}), "0.15"),
            "layers[0].weights.kernel: expected an array of rank 2, found f32 [1, 1, 1]");
  EXPECT_EQ(save_error(one_layer("Dense", {{"kernel", std::vector{1.0}}}), "0.17"),
            "layers[0].weights.kernel: RustyML networks store f32, not f64 [1]");
  EXPECT_TRUE(save_error(load(fixture("1/mlp")), "0.13")
                  .starts_with("version: modelkeep reads the networks of RustyML 0.13"));
}

TEST(RustymlNetworkReader, OpensAHeaderlessFileAsOneOf013) {
  for (const char* format : {"", "rustyml"}) {
    const Model model = load(fixture("headerless/mlp"), {.format = format});
    EXPECT_EQ(model.fields().at("origin").record().at("version").text(), "0.13");
  }
  EXPECT_THROW((void)load(fixture("headerless/mlp"), {.version = "0.14"}), StructureMismatch);
}

TEST(RustymlNetworkReader, RefusesOtherVersions) {
  EXPECT_EQ(load_error<UnsupportedFormat>(file_with("\2\0"s)),
            "byte 5: version: expected RustyML network format 1, 3 or 4, found 2, which no release wrote");
  EXPECT_EQ(load_error<UnsupportedFormat>(file_with("\5\0"s)),
            "byte 5: version: expected RustyML network format 1, 3 or 4, found 5, which is too new");
}

TEST(RustymlNetworkReader, NamesTheByteAndTheFieldOfDamage) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"\1\0\0"s, "byte 7: expected the end of the file, found 1 more byte"},
      {"\1\1\4ReLU\0\25"s, "byte 13: layers[0].variant: expected a variant from 0 to 20, found 21"},
      {"\1\1\5Dense\0\2"s, "byte 14: layers[0].variant: expected the weights of Dense, found those of LSTM"},
      {"\1\1\5Dense\0\0\1\2\3\5"s,
       "byte 18: layers[0].weights.kernel: expected the element count of shape [2, 3], found 5"},
      {"\3\1\1T\2"s, "byte 9: layers[0].build: expected 0 or 1, found 2"},
      {"\3\1\1T\0\1\1w\2"s, "byte 13: layers[0].weights[0].kind: expected a variant from 0 to 1, found 2"},
      {"\3\1\1T\0\1\1w\0\1\2\3"s,
       "byte 16: layers[0].weights[0].data: expected the element count of shape [2], found 3"},
      {"\3\1\1T\0\2\1w\0\1\0\0\1w\0\1\0\0"s, "byte 17: layers[0].weights[1].name: \"w\" is repeated"},
      {"\4\xFF\xFF\xFF\x7F"s,
       "byte 10: layers: the file is cut off: expected 268435455 more bytes, found 0 bytes"},
  };
  for (const auto& [body, message] : cases) EXPECT_EQ(load_error<CorruptFile>(file_with(body)), message);
}

TEST(RustymlNetworkReader, RefusesEveryTruncation) {
  for (const char* name : {"1/conv1d", "3/graph", "4/sublayers"}) {
    const Bytes bytes = read_bytes(fixture(name));
    for (std::size_t size = 1; size < bytes.size(); ++size) {
      EXPECT_THROW((void)load(std::span(bytes).first(size)), CorruptFile) << name << ' ' << size;
    }
  }
}

TEST(RustymlNetworkReader, RefusesADamagedByteOrKeepsIt) {
  for (const char* name : {"1/conv1d", "3/graph", "4/sublayers"}) {
    const Bytes good = read_bytes(fixture(name));
    for (std::size_t at = 5; at < good.size(); ++at) {
      for (const std::byte flip : {std::byte{0x01}, std::byte{0x80}}) {
        Bytes bytes = good;
        bytes[at] ^= flip;
        std::optional<Model> model;
        try {
          model = load(bytes);
        } catch (const Error&) {
          continue;
        }
        EXPECT_EQ(as_rustyml(*model), bytes) << name << ' ' << at;
      }
    }
  }
}

TEST(RustymlNetworkReader, HasLimitsOfNestingAndCount) {
  const auto nested = [](int depth) {
    std::string body = "\4\1";
    for (int level = 0; level < depth; ++level) body += "\1T\0\0\1\1s"s;
    return file_with(body + "\1T\0\0\0"s);
  };
  EXPECT_EQ(as_rustyml(load(save_to_bytes(load(nested(64))))), nested(64));
  EXPECT_EQ(load_error<UnsupportedFormat>(nested(65)), "byte 462: sublayers nest more than 64 deep");
  EXPECT_THROW((void)load(nested(9), {.limits = {.nesting = 16}}), UnsupportedFormat);
  EXPECT_EQ(load_error<UnsupportedFormat>(file_with("\3\xC1\x84\x3D" + std::string(3'000'003, '\0'))),
            "byte 6: layers: a network may have at most 1000000 layers, arrays and build axes in all");
}

TEST(RustymlNetworkRelease, IsTheOldestThatFitsUnlessStated) {
  const auto release = [](const std::string& name, const std::string& stated = "") {
    return load(fixture(name), {.version = stated}).fields().at("origin").record().at("version").text();
  };
  EXPECT_EQ(release("1/cnn_release14"), "0.14");
  EXPECT_EQ(release("1/cnn", "0.15"), "0.15");
  EXPECT_EQ(release("1/borders1d"), "0.15");
  EXPECT_EQ(release("3/cnn"), "0.16");
  EXPECT_EQ(release("4/cnn"), "0.17");
  EXPECT_THROW(release("1/embedding", "0.14"), StructureMismatch);
  EXPECT_THROW(release("1/cnn", "0.13"), StructureMismatch);
  EXPECT_THROW(release("3/cnn", "0.17"), StructureMismatch);
  EXPECT_THROW((void)load(fixture("3/cnn"), {.type = "KMeans"}), StructureMismatch);
}

TEST(RustymlNetworkRelease, IsKeptInTheSidecar) {
  const ScratchFolder folder;
  const Model model = load(fixture("1/mlp"));
  save(model, folder / "net.bin", {.version = "0.15", .sidecar = true, .tag = "v2"});
  EXPECT_EQ(read_text(folder / "net.bin.version"), "rustyml-0.15 v2");
  save(model, folder / "net.bin", {.version = "0.17"});
  EXPECT_EQ(read_text(folder / "net.bin.version"), "rustyml-0.17 v2");
  EXPECT_NO_THROW((void)load(folder / "net.bin", {.tag = "v2"}));
  EXPECT_THROW((void)load(folder / "net.bin", {.tag = "v3"}), StructureMismatch);
  write_text(folder / "net.bin.version", "rustyml-0.14");
  EXPECT_THROW((void)load(folder / "net.bin"), StructureMismatch);
}

}  // namespace
}  // namespace modelkeep::testing
