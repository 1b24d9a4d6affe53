// Graphs, custom layers and partial loads. fixtures_test.cpp compares their answers with RustyML's own.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "io/json.h"
#include "kernels/every_target.h"
#include "modelkeep/sequential.h"
#include "support/checks.h"
#include "support/files.h"

namespace modelkeep::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

std::filesystem::path saved(const std::string& name) {
  return fixture_path("rustyml_network/4") / (name + ".bin");
}

Record case_of(const std::string& name) {
  return read_json(saved(name).replace_extension(".json")).record().at("cases").list().at(0).record();
}

void expect_stored_answers(const Model& model, const std::string& name) {
  const std::vector<double> input = flatten_numbers(case_of(name).at("input"));
  const Tensor output = model.predict(TensorView(input, {2, input.size() / 2}));
  EXPECT_TRUE(all_close(output.to_doubles(), flatten_numbers(case_of(name).at("output")), 1e-5));
}

Sequential graph_of(const std::string& layers, const std::string& nodes, const std::string& more = "") {
  return Sequential::from_architecture(
      fmt::format(R"({{"layers": [{}], "nodes": [{}]{}}})", layers, nodes, more));
}

/// One merge layer applied to an input of each shape.
Sequential merge_of(const std::string& layer, const std::vector<std::string>& shapes) {
  std::string nodes;
  std::string inputs;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    nodes += fmt::format(R"({{"input_shape": {}}}, )", shapes[i]);
    inputs += fmt::format("{}{}", i == 0 ? "" : ", ", i);
  }
  return graph_of("{" + layer + "}", nodes + R"({"layer": 0, "inputs": [)" + inputs + "]}");
}

std::vector<std::string> warnings_of_load(const std::filesystem::path& path,
                                          const std::string& architecture) {
  std::vector<std::string> warnings;
  (void)load(path, {.architecture = architecture,
                    .work = {.on_warning = [&](std::string_view text) { warnings.emplace_back(text); }}});
  return warnings;
}

const std::string two_dense =
    R"("layers": [{"type": "Dense", "activation": "Tanh"}, {"type": "Dense", "activation": "Softmax"}])";

TEST(Graph, AnActivationLeavesItsInputAloneForOtherReaders) {
  Sequential network =
      graph_of(R"({"type": "Rescaling", "scale": 2}, {"type": "ReLU"}, {"type": "Add"})",
               R"({"input_shape": [2]}, {"layer": 0, "inputs": [0]}, {"layer": 1, "inputs": [1]},
                                   {"layer": 2, "inputs": [1, 2]})",
               R"(, "outputs": [3, 1])");
  EXPECT_EQ(network.predict(std::vector{-1, 3}), Tensor(std::vector<float>{-2, 12, -2, 6}, {1, 4}));
}

TEST(Graph, MergesStretchAxesFromTheRight) {
  const std::vector<float> row{1, 2, 10, 20, 30};
  EXPECT_EQ(merge_of(R"("type": "Subtract")", {"[2, 1]", "[3]"}).predict(row),
            Tensor(std::vector<float>{-9, -19, -29, -8, -18, -28}, {1, 2, 3}));
  EXPECT_EQ(merge_of(R"("type": "Average")", {"[]", "[1]", "[3]"}).predict(row),
            Tensor(std::vector<float>{13.0F / 3, 23.0F / 3, 11}, {1, 3}));
  EXPECT_EQ(merge_of(R"("type": "Concatenate", "axis": 2)", {"[2, 1]", "[2, 2]"})
                .predict(std::vector{1, 2, 3, 4, 5, 6}),
            Tensor(std::vector<float>{1, 3, 4, 2, 5, 6}, {1, 2, 3}));
}

TEST(Graph, MaximumAndMinimumKeepAnyNanAndTheEarlierOfEqualValues) {
  constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
  const std::vector<float> row{not_a_number, 1, -0.0F, 0.0F, 5, 1, not_a_number, 0.0F, -0.0F, 7};
  on_every_target([&] {
    for (const auto& [type, last] : {std::pair("Maximum", 7.0F), std::pair("Minimum", 5.0F)}) {
      EXPECT_EQ(merge_of(fmt::format(R"("type": "{}")", type), {"[5]", "[5]"}).predict(row),
                Tensor(std::vector<float>{not_a_number, not_a_number, -0.0F, 0.0F, last}, {1, 5}));
    }
  });
}

TEST(Graph, MistakesInTheWiringAreRefusedWithTheirCause) {
  const std::string input = R"({"input_shape": [2]}, )";
  const std::vector<std::array<std::string, 3>> cases{
      {R"({"layer": 0, "inputs": [1]})", "",
       "nodes[1].inputs[0]: expected the position of an earlier node, from 0 to 0"},
      {R"({"layer": 2, "inputs": [0]})", "", "nodes[1].layer: expected the position of a layer, from 0 to 1"},
      {R"({"layer": 0, "inputs": []})", "", "nodes[1].inputs: expected a list of 1 to"},
      {R"({"layer": 0})", "", "nodes[1].inputs: expected a list, found no such field"},
      {R"({"layer": 0, "inputs": [null]})", "", "nodes[1].inputs[0]: fill in this blank"},
      {R"({"layer": 0, "inputs": [0], "axis": 1})", "", "nodes[1].axis: not a field"},
      {R"({"layer": 0, "inputs": [0, 0]})", "", "nodes[1].inputs: expected 1 input for ReLU, found 2"},
      {R"({"layer": 1, "inputs": [0, 0, 0]})", "", "expected 2 inputs for Subtract, found 3"},
      {R"({"layer": 0, "inputs": [0]}, {"layer": 0, "inputs": [0]})", "",
       "nodes[1]: this node leads to no output"},
      {R"({"layer": 0, "inputs": [0]})", R"(, "outputs": [2])",
       "outputs[0]: expected the position of a node"},
      {R"({"layer": 0, "inputs": [0]})", R"(, "input_shape": [3])",
       "input_shape: expected [2], as the input nodes say"},
      {R"({}, {"layer": 1, "inputs": [0, 1]})", "",
       "nodes[1].input_shape: an input needs the shape of a sample"},
      {R"({"input_shape": [3]}, {"layer": 1, "inputs": [0, 1]})", "",
       "layers[1]: Subtract expected samples whose extents are equal or 1, counting from the last axis, "
       "found [2] and [3] (at nodes[2])"},
  };
  for (const auto& mistake : cases) {
    EXPECT_THAT(error_of([&] {
                  return graph_of(R"({"type": "ReLU"}, {"type": "Subtract"})", input + mistake[0],
                                  mistake[1]);
                }),
                HasSubstr(mistake[2]));
  }
  EXPECT_THAT(error_of([] { return merge_of(R"("type": "Concatenate", "axis": 0)", {"[2]", "[2]"}); }),
              HasSubstr("an axis other than the batch's"));
  EXPECT_THAT(error_of([] { return merge_of(R"("type": "Concatenate", "axis": 1)", {"[2, 2]", "[2, 3]"}); }),
              HasSubstr("that differ only along axis 1, found [2, 2] and [2, 3]"));
  EXPECT_THAT(error_of([] { return Sequential::from_architecture(R"({"layers": [], "outputs": [0]})"); }),
              HasSubstr("outputs: outputs are positions in `nodes`"));
  EXPECT_THROW(merge_of(R"("type": "Add")", {"[2]", "[2]"}).add("ReLU"), InvalidInput);
}

TEST(Graph, WiringIsCheckedAgainstTheShapesThatTheFileWasBuiltFor) {
  const std::string right = read_text(saved("graph_residual").replace_extension(".json"));
  const auto refusal = [&](const std::string& from, const std::string& to) {
    const std::string wrong = std::string(right).replace(right.find(from), from.size(), to);
    return error_of<StructureMismatch>(
        [&] { return load(saved("graph_residual"), {.architecture = wrong}); });
  };
  EXPECT_THAT(refusal("[4, 6]", "[6, 4]"), HasSubstr("layers[6]: expected a layer built for samples of shape "
                                                     "[3] and [4, 3, 3], found [4, 3, 3] and [3]"));
  EXPECT_THAT(refusal("[7, 1]", "[7, 1, 2]"),
              HasSubstr("layers[7]: the architecture gives this layer 3 inputs, but it was built for 2"));
  EXPECT_THAT(refusal(R"({"layer": 3, "inputs": [3]})", R"({"layer": 1, "inputs": [3]})"),
              HasSubstr("layers[3]: the file shows that this layer was in use, but no node applies it"));
}

TEST(Graph, IsAKindOfItsOwnSoThatItNeverRunsAsAChain) {
  const Model model = load(fixture_path("portable/v1/graph.safetensors"));
  EXPECT_EQ(model.kind(), "graph");
  expect_stored_answers(model, "graph_shared");
  EXPECT_THROW(Model("network", model.fields()), UnsupportedFormat);
  Record fields = model.fields();
  fields.erase("nodes");
  EXPECT_THROW(Model("graph", fields), InvalidInput);
  EXPECT_THAT(warnings_of_load(fixture_path("portable/v1/graph.safetensors"), "{" + two_dense + "}"),
              ElementsAre(HasSubstr("these weights come from a graph, but the architecture has no `nodes`")));
}

TEST(Graph, WarnsWhenItIsSavedForAReleaseWithoutGraphs) {
  const Model model = load(fixture_path("portable/v1/graph.safetensors"));
  std::vector<std::string> warnings;
  const WorkOptions work{.on_warning = [&](std::string_view text) { warnings.emplace_back(text); }};
  for (const char* release : {"0.15", "0.16"})
    (void)save_to_bytes(model, {.format = "rustyml", .version = release, .work = work});
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("before 0.16 can only run its layers as a chain")));
}

TEST(Graph, ABadIndexNamesItsColumnInTheWholeRow) {
  const Model model = load(fixture_path("portable/v1/graph-towers.safetensors"));
  expect_stored_answers(model, "graph_towers");
  EXPECT_THAT(error_of<InvalidCell>([&] { return model.predict(std::vector{9, 9, 9, 0, 0, 9, 0}); }),
              HasSubstr("row 0, column 5: expected an Embedding index"));
}

TEST(Graph, RunsSequencesOfAnotherLength) {
  const std::string text = read_text(saved("graph_bidirectional").replace_extension(".json"));
  const Model model = load(saved("graph_bidirectional"), {.architecture = text});
  Sequential shorter =
      Sequential::from_architecture(std::string(text).replace(text.find("[5, 2]"), 6, "[3, 2]"));
  shorter.set_weights(model);
  const Tensor rows(std::vector<float>{1, 2, -1, 0, 0.5, 3}, {1, 3, 2});
  EXPECT_EQ(model.predict(rows), shorter.predict(rows));
}

TEST(Graph, GrxWeightsRunWithAResidualConnection) {
  const ScratchFolder folder;
  const Tensor weight(std::vector{1.0, 2.0, 3.0, 4.0}, {2, 2});
  save(Model("tensors", {{"tensors", Record{{"0", weight}}}}), folder / "net.grx");
  const std::string layers = R"({"type": "Linear", "bias": false}, {"type": "Add"})";
  const std::string nodes =
      R"({"input_shape": [2]}, {"layer": 0, "inputs": [0]}, {"layer": 1, "inputs": [0, 1]})";
  const std::string nested = R"({"input_shape": [2], "layers": [{"type": "Residual",
      "sublayers": {"fc": {"type": "Linear", "bias": false}, "sum": {"type": "Add"}},
      "nodes": [{}, {"layer": "fc", "inputs": [0]}, {"layer": "sum", "inputs": [0, 1]}]}]})";
  for (Sequential network : {graph_of(layers, nodes), Sequential::from_architecture(nested)}) {
    network.load_weights(folder / "net.grx");
    EXPECT_EQ(network.predict(std::vector{1, 10}), Tensor(std::vector{32.0, 52.0}, {1, 2}));
    EXPECT_EQ(save_to_bytes(network.model(), {.format = "grx"}), read_bytes(folder / "net.grx"));
  }
}

TEST(Graph, RowsThatAGrxEmbeddingMadeMergeOnlyWithTheirLike) {
  const std::string layers =
      R"({"type": "Embedding", "num_embeddings": 2, "embedding_dim": 1}, {"type": "Concatenate", "axis": 1})";
  const std::string lookup = R"({"input_shape": [2]}, {"layer": 0, "inputs": [0]}, )";
  Sequential network = graph_of(layers, lookup + R"({"layer": 1, "inputs": [1, 1]})");
  network.set_weights(0, {{"weight", Tensor(std::vector{5.0, 7.0}, {2, 1})}});
  EXPECT_EQ(network.predict(std::vector{1, 0}), Tensor(std::vector{7.0, 7.0, 5.0, 5.0}, {1, 2, 2}));
  EXPECT_THROW(graph_of(layers, lookup + R"({"layer": 1, "inputs": [1, 0]})"), ShapeMismatch);
}

TEST(Architecture, WarnsOfUnknownKeysAndOfLayersThatNoNodeApplies) {
  EXPECT_THAT(warnings_of_load(saved("graph_shared"), "{" + two_dense + R"(, "node": [], "note": "mine"})"),
              ElementsAre("ignoring the architecture's unknown key \"node\""));
  EXPECT_THAT(warnings_of_load(
                  fixture_path("portable/v1/graph.safetensors"),
                  "{" + two_dense + R"(, "nodes": [{"input_shape": [4]}, {"layer": 1, "inputs": [0]}]})"),
              ElementsAre("no node applies layers[0]"));
}

TEST(Architecture, ATemplateOffersNodesWhereTheFileProvesAGraph) {
  const auto blank = [](const char* name) {
    return parse_json(architecture_template(load(saved(name)))).record();
  };
  EXPECT_EQ(blank("graph_bidirectional").at("nodes").list().at(4),
            parse_json(R"({"layer": 3, "inputs": [null, null]})"));
  EXPECT_TRUE(blank("graph_heads").contains("nodes"));
  EXPECT_FALSE(blank("graph_shared").contains("nodes"));
  EXPECT_THAT(blank("graph_shared").at("note").text(), HasSubstr("cannot show its wiring"));
  EXPECT_TRUE(blank("block").at("layers").list().at(0).record().at("nodes").is_null());
  EXPECT_THAT(blank("block").at("note").text(), HasSubstr("what a custom layer does with its sublayers"));
  EXPECT_EQ(blank("block").at("layers").list().at(0).record().at("sublayers").record().at("up"),
            parse_json(R"({"type": "Dense", "input_dim": 3, "units": 5, "activation": null})"));
}

TEST(CustomLayer, RunsNestedSublayersAndConvertsBack) {
  const std::string architecture = R"({"input_shape": [3], "layers": [
      {"type": "Residual",
       "sublayers": {
         "dense": {"type": "Dense", "activation": "Tanh"},
         "inner": {"type": "Residual", "sublayers": {"dense": {"type": "Dense", "activation": "Tanh"}, "sum": {"type": "Add"}},
                   "nodes": [{}, {"layer": "dense", "inputs": [0]}, {"layer": "sum", "inputs": [1, 0]}]},
         "sum": {"type": "Add"}},
       "nodes": [{}, {"layer": "dense", "inputs": [0]}, {"layer": "inner", "inputs": [1]}, {"layer": "sum", "inputs": [2, 0]}]},
      {"type": "Dense", "activation": "Linear"}]})";
  const Model model = load(saved("sublayers"), {.architecture = architecture});
  expect_stored_answers(model, "sublayers");
  EXPECT_EQ(save_to_bytes(model, {.format = "rustyml"}), read_bytes(saved("sublayers")));

  const Sequential loaded(model);
  EXPECT_TRUE(loaded.weights(0).contains("inner.dense.kernel"));
  Sequential by_hand = Sequential::from_architecture(architecture);
  for (std::size_t layer = 0; layer < 2; ++layer) by_hand.set_weights(layer, loaded.weights(layer));
  expect_stored_answers(by_hand.model(), "sublayers");
  EXPECT_THROW(by_hand.set_weights(0, loaded.weights(0).set("other.kernel", std::vector{1.0F})), Error);
}

TEST(CustomLayer, MustAccountForAllThatTheFileHolds) {
  const auto bind = [](const std::string& sublayers, const Model& weights) {
    Sequential::from_architecture(R"({"input_shape": [3], "layers": [{"type": "Block", "sublayers": {)" +
                                  sublayers + R"(}}, {"type": "Dense", "activation": "Linear"}]})")
        .set_weights(weights);
  };
  const Model file = load(saved("block"));
  const std::string dense = R"({"type": "Dense", "activation": "Linear"})";
  const std::string both = R"("up": )" + dense + R"(, "down": )" + dense;
  EXPECT_NO_THROW(bind(both, file));
  EXPECT_EQ(error_of<StructureMismatch>([&] { bind(R"("up": )" + dense, file); }),
            "layers[0].sublayers: the file also has the sublayer \"down\"");
  EXPECT_EQ(error_of<StructureMismatch>([&] { bind(both + R"(, "more": )" + dense, file); }),
            "layers[0].sublayers.more: expected 2 tensors (kernel and bias) for Dense, found no tensors");
  List layers = file.fields().at("layers").list();
  layers[0] = Record(layers[0].record()).set("weights", Record{{"gain", std::vector{1.0F}}});
  EXPECT_THAT(
      error_of<UnsupportedFormat>([&] { bind(both, Model("network_weights", {{"layers", layers}})); }),
      HasSubstr("cannot run \"Block\": it has the array \"gain\" of its own"));
}

TEST(CustomLayer, CannotDoubleItsWorkAtEveryLevel) {
  std::string layer = R"({"type": "Identity"})";
  for (int depth = 0; depth < 60; ++depth) {
    layer = R"({"type": "Twice", "sublayers": {"a": )" + layer +
            R"(}, "nodes": [{}, {"layer": "a", "inputs": [0]}, {"layer": "a", "inputs": [1]}]})";
  }
  EXPECT_THAT(error_of<InvalidInput>([&] {
                return Sequential::from_architecture(R"({"input_shape": [1], "layers": [)" + layer + "]}");
              }),
              HasSubstr("passes the limit of 100000 connections"));
}

TEST(PartialLoad, KeepsTheBodyAndReportsTheRest) {
  Sequential network({4});
  network.add("Dense", {{"units", 5}, {"activation", "ReLU"}})
      .add("Dense", {{"units", 2}, {"activation", "Linear"}});
  const LoadReport report = network.load_partial_weights(saved("graph_heads"));
  EXPECT_THAT(report.applied, ElementsAre("0.kernel", "0.bias"));
  EXPECT_THAT(report.missing, ElementsAre("1.kernel", "1.bias"));
  EXPECT_THAT(report.unused, ElementsAre("1.kernel", "1.bias", "2.kernel", "2.bias"));
  EXPECT_EQ(network.weights(0),
            load(saved("graph_heads")).fields().at("layers").list()[0].record().at("weights").record());
  EXPECT_THROW((void)network.model(), StructureMismatch);

  const Record head{{"kernel", Tensor(std::vector<float>(10), {5, 2})},
                    {"bias", Tensor(std::vector<float>{1, 2}, {1, 2})}};
  network.set_weights(1, head);
  network.load_partial_weights(saved("graph_heads"));
  EXPECT_EQ(network.predict(std::vector{1, 2, 3, 4}), Tensor(std::vector<float>{1, 2}, {1, 2}));
}

TEST(PartialLoad, SkipsALayerThatWasBuiltForAnotherInputAndNeedsEverySize) {
  Sequential network({3});
  network.add("Dense", {{"units", 5}, {"activation", "ReLU"}});
  EXPECT_THAT(network.load_partial_weights(saved("graph_heads")).applied, IsEmpty());
  EXPECT_THAT(error_of<InvalidInput>([] {
                return Sequential({4})
                    .add("Dense", {{"activation", "ReLU"}})
                    .load_partial_weights(saved("graph_heads"));
              }),
              HasSubstr("layers[0]: a partial load must know the shape of each weight"));
  EXPECT_THROW(network.load_partial_weights(fixture_path("grx/1/xor_mlp.grx")), StructureMismatch);
  EXPECT_THAT(error_of<UnsupportedFormat>([&] {
                return network.load_partial_weights(fixture_path("rustyml_network/headerless/mlp.bin"));
              }),
              HasSubstr("a partial load cannot take the layers of an old release"));

  Sequential block = Sequential::from_architecture(saved("block").replace_extension(".json").string());
  EXPECT_THAT(block.load_partial_weights(saved("block")).applied,
              ElementsAre("0.up.kernel", "0.up.bias", "0.down.kernel", "0.down.bias", "1.kernel", "1.bias"));
  expect_stored_answers(block.model(), "block");
}

}  // namespace
}  // namespace modelkeep::testing
