// Every frozen network file is run and compared with what its own library answered.
#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <set>

#include "io/json.h"
#include "kernels/every_target.h"
#include "modelkeep/file.h"
#include "modelkeep/sequential.h"
#include "support/checks.h"
#include "support/files.h"

namespace modelkeep::testing {
namespace {

namespace fs = std::filesystem;

Shape shape_from(const Value& sizes) {
  Shape shape;
  for (const Value& size : sizes.list()) shape.push_back(size.unsigned_integer());
  return shape;
}

Tensor input_of(const Record& sample) {
  return {flatten_numbers(sample.at("input")), shape_from(sample.at("input_shape"))};
}

Model runnable(fs::path architecture, const char* extension) {
  const LoadOptions options{.architecture = architecture.string()};
  return load(architecture.replace_extension(extension), options);
}

std::vector<fs::path> runnable_rustyml_fixtures() {
  std::vector<fs::path> paths;
  for (const char* folder : {"rustyml_network/1", "rustyml_network/3", "rustyml_network/4"})
    std::ranges::copy(fixture_files(folder, ".json"), std::back_inserter(paths));
  std::erase_if(paths,
                [](const fs::path& path) { return path.stem() == "graph" || path.stem() == "sublayers"; });
  return paths;
}

TEST(NetworkFixtures, AgreeWithTheCrateOnEveryTarget) {
  std::set<std::string> format_1_types;
  for (const fs::path& path : runnable_rustyml_fixtures()) {
    SCOPED_TRACE(path);
    const Value document = read_json(path);
    const Model model = runnable(path, ".bin");
    for (const Value& sample : document.record().at("cases").list()) {
      on_every_target([&] {
        const Tensor output = model.predict(input_of(sample.record()));
        EXPECT_EQ(output.dtype(), DType::f32);
        EXPECT_EQ(output.shape(), shape_from(sample.record().at("output_shape")));
        EXPECT_TRUE(all_close(output.to_doubles(), flatten_numbers(sample.record().at("output")), 1e-5));
      });
    }
    if (path.parent_path().filename() != "1") continue;
    for (const Value& layer : document.record().at("layers").list())
      format_1_types.insert(layer.record().at("type").text());
  }
  EXPECT_EQ(format_1_types.size(), 65);
}

TEST(NetworkFixtures, AgreeWithTheGemInBothLinearLayouts) {
  for (const fs::path& path : fixture_files("grx", ".json")) {
    for (const std::string layout : {"gem", "documented"}) {
      SCOPED_TRACE(path.string() + " " + layout);
      const std::string text = read_text(path);
      const std::string prefix = layout == "gem" ? "{" : R"({"linear_layout": "documented",)";
      const Model model =
          load(fs::path(path).replace_extension(".grx"), {.architecture = prefix + text.substr(1)});
      const Value document = parse_json(text);
      for (const Value& value : document.record().at("cases").list()) {
        const Record& sample = value.record();
        if (sample.at("mode").text() != "eval") continue;
        on_every_target([&] {
          const Tensor output = model.predict(input_of(sample));
          EXPECT_EQ(output.shape(), shape_from(sample.at("output_shape")));
          EXPECT_TRUE(
              all_close(output.values<double>(), flatten_numbers(sample.at("output_" + layout)), 1e-12));
        });
      }
    }
  }
}

TEST(NetworkFixtures, FlatRowsInALargeBatchGiveTheBitsOfEachAlone) {
  constexpr std::size_t rows = 107;
  for (const fs::path& path : runnable_rustyml_fixtures()) {
    if (path.parent_path().filename() != "4") continue;
    SCOPED_TRACE(path);
    const Model model = runnable(path, ".bin");
    const std::size_t width = model.inputs().width.value_or(0);
    std::vector<float> values(rows * width);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = 2 * std::abs(std::sin(static_cast<float>(i)));
    std::vector<double> alone;
    for (std::size_t row = 0; row < rows; ++row) {
      const auto output = model.predict(TensorView(&values[row * width], {1, width})).to_doubles();
      alone.insert(alone.end(), output.begin(), output.end());
    }
    EXPECT_EQ(model.predict(TensorView(values, {rows, width}), {.threads = 3}).to_doubles(), alone);
    EXPECT_EQ(model.predict(TensorView(values.data(), {0, width})).size(), 0);
  }
}

TEST(NetworkFixtures, RunFromAPortableFileAndConvertBackToTheSameBytes) {
  const auto check = [](const fs::path& path, const char* extension, const char* format) {
    SCOPED_TRACE(path);
    const Model model = runnable(path, extension);
    const Model portable = load(save_to_bytes(model));
    const Tensor input = input_of(read_json(path).record().at("cases").list().front().record());
    EXPECT_EQ(portable.predict(input), model.predict(input));
    EXPECT_EQ(save_to_bytes(portable, {.format = format}),
              read_bytes(fs::path(path).replace_extension(extension)));
    const Model again =
        load(fs::path(path).replace_extension(extension), {.architecture = architecture_template(portable)});
    EXPECT_EQ(again.predict(input), model.predict(input));
  };
  for (const fs::path& path : runnable_rustyml_fixtures()) check(path, ".bin", "rustyml");
  for (const fs::path& path : fixture_files("grx", ".json")) check(path, ".grx", "grx");
}

TEST(NetworkFixtures, TemplatesRunOnceTheirBlanksAreFilled) {
  for (const fs::path& path : runnable_rustyml_fixtures()) {
    SCOPED_TRACE(path);
    const Value truth = read_json(path);
    if (truth.record().contains("nodes") || path.stem() == "block") continue;
    const Model weights = load(fs::path(path).replace_extension(".bin"));
    const Value blank = parse_json(architecture_template(weights));
    const Value& input_shape = truth.record().at("input_shape");
    if (const Value& shown = blank.record().at("input_shape"); !shown.is_null()) {
      EXPECT_EQ(shown, input_shape);
    }
    Sequential network(shape_from(input_shape));
    for (const Value& layer : blank.record().at("layers").list()) {
      const Record& true_settings = truth.record().at("layers").list().at(network.size()).record();
      Record settings;
      for (const auto& [name, value] : layer.record()) {
        const Value* filled = value.is_null() ? true_settings.find(name) : &value;
        if (name != "type" && filled != nullptr) settings.set(name, *filled);
      }
      network.add(layer.record().at("type").text(), settings);
    }
    network.set_weights(weights, {.on_warning = [](std::string_view warning) { ADD_FAILURE() << warning; }});
    const Tensor input = input_of(truth.record().at("cases").list().front().record());
    EXPECT_EQ(network.predict(input), runnable(path, ".bin").predict(input));
  }
}

/// `value` with about one in eight of its numbers replaced by an awkward one.
Value mutated(const Value& value, std::mt19937& random) {
  if (value.type() == ValueType::list) {
    List items;
    for (const Value& item : value.list()) items.push_back(mutated(item, random));
    return items;
  }
  if (value.type() == ValueType::record) {
    Record fields;
    for (const Field& field : value.record()) fields.set(field.name, mutated(field.value, random));
    return fields;
  }
  const List awkward{-1, 0, 1, 1, 2, 2, 3, 4, 7, 19, 1 << 28, 1e300, "text", List{1}};
  const bool is_integer = value.type() == ValueType::integer || value.type() == ValueType::unsigned_integer;
  return is_integer && random() % 8 == 0 ? awkward[random() % awkward.size()] : value;
}

TEST(NetworkFixtures, AlteredSettingsAreRefusedOrRun) {
  std::mt19937 random(1);
  std::size_t ran = 0;
  for (const fs::path& path : runnable_rustyml_fixtures()) {
    if (path.parent_path().filename() != "4") continue;
    const Model original = runnable(path, ".bin");
    Record fields = original.fields();
    fields.erase("origin");
    for (int attempt = 0; attempt < 100; ++attempt) {
      std::optional<Model> model;
      try {
        model.emplace(original.kind(), mutated(fields, random).record());
      } catch (const Error&) {
        continue;
      }
      const std::size_t width = model->inputs().width.value_or(0);
      if (width > 10'000) continue;
      EXPECT_EQ(model->predict(TensorView(std::vector<float>(3 * width, 0.5), {3, width})).shape()[0], 3);
      ++ran;
    }
  }
  EXPECT_GT(ran, 500);
}

TEST(NetworkFixtures, GraphsAndCustomLayersAreRefusedWithoutTheirWiring) {
  const auto refusal = [](const char* name) {
    return error_of<UnsupportedFormat>(
        [&] { return runnable(fixture_path("rustyml_network/4") / name, ".bin"); });
  };
  EXPECT_TRUE(refusal("graph.json")
                  .ends_with("layers[1].type: cannot run Add without `nodes` in the architecture, to say "
                             "which values it merges"));
  EXPECT_NE(refusal("sublayers.json").find("layers[0].type: cannot run \"Residual\""), std::string::npos);
}

/// A graph's shapes are compared with the file's more strictly than a chain's, and no layer type may trip
/// that.
TEST(NetworkFixtures, EveryChainAlsoRunsAsAGraph) {
  for (const fs::path& path : runnable_rustyml_fixtures()) {
    const Record document = read_json(path).record();
    if (document.contains("nodes")) continue;
    SCOPED_TRACE(path);
    List nodes{Record{{"input_shape", document.at("input_shape")}}};
    for (std::size_t layer = 0; layer < document.at("layers").list().size(); ++layer)
      nodes.emplace_back(Record{{"layer", layer}, {"inputs", List{layer}}});
    const Model chain = runnable(path, ".bin");
    Sequential graph(Model("graph", Record(chain.fields()).set("nodes", nodes)));
    graph.load_weights(fs::path(path).replace_extension(".bin"));
    const Tensor input = input_of(document.at("cases").list().front().record());
    EXPECT_EQ(graph.predict(input), chain.predict(input));
  }
}

TEST(NetworkFixtures, ShapesNotedInTheFileExposeAWrongStride) {
  const std::string wrong = R"({"input_shape": [4, 5, 6, 2], "layers": [
      {"type": "Conv3D", "strides": 1, "activation": "ReLU"},
      {"type": "Conv3DTranspose", "strides": [2, 1, 2], "activation": "Linear"}]})";
  const std::string error = error_of<ShapeMismatch>(
      [&] { return load(fixture_path("rustyml_network/4/conv3d_valid.bin"), {.architecture = wrong}); });
  EXPECT_TRUE(error.ends_with(
      "layers[1]: expected a layer built for samples of shape [3, 3, 5, 3], found [2, 2, 2, 3]"))
      << error;

  std::string warnings;
  const WorkOptions work{.on_warning = [&](std::string_view warning) { warnings += warning; }};
  (void)load(fixture_path("rustyml_network/1/conv3d_valid.bin"), {.architecture = wrong, .work = work});
  EXPECT_EQ(warnings,
            "layers[0]: the architecture gives this Conv3D an output of [3, 3, 5, 3], but the file notes "
            "[2, 2, 2, any]; check input_shape, strides and padding");
}

}  // namespace
}  // namespace modelkeep::testing
