#include "modelkeep/sequential.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "kernels/every_target.h"
#include "models/network/network.h"
#include "support/checks.h"
#include "support/files.h"

namespace modelkeep::testing {
namespace {

constexpr float nan = std::numeric_limits<float>::quiet_NaN();

Tensor floats(std::vector<float> values, Shape shape) { return {std::move(values), std::move(shape)}; }
Tensor doubles(std::vector<double> values, Shape shape) { return {std::move(values), std::move(shape)}; }

Record dense_weights() {
  return {{"kernel", floats({1, 2, 3, 4}, {2, 2})}, {"bias", floats({0.5, -100}, {1, 2})}};
}

Sequential dense(const char* activation) {
  Sequential network({2});
  network.add("Dense", {{"units", 2}, {"activation", activation}}).set_weights(0, dense_weights());
  return network;
}

Model tensors(const std::vector<Tensor>& values) {
  Record named;
  for (const Tensor& value : values) named.set("t" + std::to_string(named.size()), value);
  return {"tensors", {{"tensors", named}}};
}

Model stored_layers(const List& layers) { return {"network_weights", {{"layers", layers}}}; }

/// A network of one weightless layer, from the JSON of its input shape and of the layer's members.
Sequential single(const std::string& input_shape, const std::string& layer) {
  return Sequential::from_architecture(R"({"input_shape": )" + input_shape + R"(, "layers": [{)" + layer +
                                       "}]}");
}

TEST(Sequential, RunsWeightsThatWereSetPerLayer) {
  Sequential network = dense("ReLU");
  EXPECT_EQ(network.weights(0), dense_weights());
  EXPECT_EQ(network.predict(std::vector{1.0, 10.0}), floats({31.5, 0}, {1, 2}));

  const Sequential before = network;
  network.set_weights(0, dense_weights().set("bias", floats({0, 0}, {1, 2})));
  EXPECT_EQ(network.predict(std::vector{1, 10}), floats({31, 42}, {1, 2}));
  EXPECT_EQ(Sequential(before.model()).weights(0), dense_weights());
}

TEST(Sequential, RefusesToRunBeforeItHasWeights) {
  Sequential network({2});
  network.add("Dense", {{"activation", "Tanh"}});
  EXPECT_EQ(error_of<StructureMismatch>([&] { return network.model(); }),
            "layers[0]: expected 2 tensors (kernel and bias) for Dense, found no tensors");
  EXPECT_EQ(error_of<InvalidInput>([&] { return network.weights(1); }),
            "there is no layer 1 in a network of 1 layer");
}

TEST(Sequential, MismatchesNameTheirPlaceAndChangeNothing) {
  Sequential network = dense("Linear");
  const Record layer{{"type", "Dense"}, {"weights", dense_weights()}};
  const Record wide = dense_weights().set("kernel", floats({1, 2, 3, 4}, {1, 4}));
  EXPECT_EQ(error_of<StructureMismatch>([&] { network.set_weights(stored_layers({layer, layer})); }),
            "layers: expected 1 layer, found 2");
  EXPECT_EQ(
      error_of<StructureMismatch>([&] { network.set_weights(stored_layers({Record{{"type", "GRU"}}})); }),
      "layers[0].type: expected Dense, found \"GRU\"");
  EXPECT_EQ(error_of<StructureMismatch>([&] { network.set_weights(tensors({floats({1}, {1})})); }),
            "tensors: expected 2 tensors, found 1");
  EXPECT_EQ(error_of<ShapeMismatch>([&] { network.set_weights(0, wide); }),
            "layers[0].kernel: expected shape [2, 2], found [1, 4]");
  EXPECT_EQ(error_of<StructureMismatch>(
                [&] { network.set_weights(0, dense_weights().set("bias", doubles({1, 2}, {1, 2}))); }),
            "layers[0].bias: expected a tensor of f32 or f64, the same for every weight, found f64 [1, 2]");
  EXPECT_EQ(error_of<ShapeMismatch>([&] { network.add("LSTM", {{"activation", "Tanh"}}); }),
            "layers[1]: LSTM expected samples of rank 2, found [2]");
  EXPECT_EQ(network.model().fields(), dense("Linear").model().fields());
}

TEST(Sequential, GrxShapeMismatchGivesTheTensorIndex) {
  Sequential network;
  network.add("Linear", {{"in_features", 1}, {"out_features", 2}, {"bias", false}}).add("LayerNorm");
  const Tensor pair = doubles({1, 2}, {2});
  EXPECT_EQ(error_of<ShapeMismatch>(
                [&] { network.set_weights(tensors({pair.reshaped({2, 1}), pair, doubles({1}, {1})})); }),
            "layers[1].beta (tensor 2): expected shape [2], found [1]");
}

TEST(Architecture, BatchNormTakesRunningStatisticsOrWarns) {
  const Model weights = tensors({doubles({2}, {1}), doubles({1}, {1})});
  std::vector<std::string> warnings;
  const WorkOptions work{.on_warning = [&](std::string_view warning) { warnings.emplace_back(warning); }};
  Sequential trained;
  trained.add("BatchNorm1d", {{"eps", 0}, {"running_mean", std::vector{3.0}}, {"running_var", List{4}}});
  trained.set_weights(weights, work);
  EXPECT_EQ(trained.predict(std::vector{7.0}), doubles({5}, {1, 1}));

  Sequential fresh;
  fresh.add("BatchNorm1d", {{"eps", 0}});
  Sequential restored = fresh;
  restored.set_weights(trained.model(), work);
  EXPECT_EQ(restored.predict(std::vector{7.0}), doubles({5}, {1, 1}));
  EXPECT_TRUE(warnings.empty());

  fresh.set_weights(weights, work);
  EXPECT_EQ(fresh.predict(std::vector{7.0}), doubles({15}, {1, 1}));
  ASSERT_EQ(warnings.size(), 1);
  EXPECT_NE(warnings[0].find("using running_mean 0 and running_var 1"), std::string::npos);
  EXPECT_EQ(network::weights_of(fresh.model()).fields(), weights.fields());
}

TEST(Architecture, MistakesAreRefusedWithTheirCause) {
  const std::vector<std::array<const char*, 3>> cases{
      {"[4]", R"("type": "Dence")", "layers[0].type: cannot run \"Dence\""},
      {"[4]", R"("type": "Dropout", "ratio": 1)",
       "layers[0].ratio: Dropout has no such setting; it has rate"},
      {"[4]", R"("type": "Dense", "units": 2)", "layers[0].activation: expected Linear, ReLU"},
      {"[4]", R"("type": "Dense", "activation": null)", "layers[0].activation: fill in this blank"},
      {"[4]", R"("type": "Dense", "units": 2, "activation": "relu")", "found \"relu\""},
      {"[4]", R"("type": "Dense", "units": 2, "activation": {"ELU": {"a": 1}})", "an object with only alpha"},
      {"[4]", R"("type": "Dense", "units": 1.5)", "layers[0].units: expected a whole number from 1"},
      {"[4]", R"("type": "Dense", "input_dim": 3)", "last extent is 3, as its input_dim says, found [4]"},
      {"[4]", R"("type": "Flatten", "input_shape": [8, 2, 2])", "of shape [2, 2], as its input_shape says"},
      {"[4]", R"("type": "BatchNormalization")", "layers[0].epsilon: expected a number, found no such field"},
      {"[4]", R"("type": "UnitNormalization", "axis": {"Custom": 0})", "an axis other than the batch's"},
      {"[4]", R"("type": "UnitNormalization", "axis": {"Multiple": [1, 1]})",
       "an axis that is not listed yet"},
      {"[4]", R"("type": "Reshape", "target_shape": [-1, 3])", "of a multiple of 3 values, found [4]"},
      {"[4]", R"("type": "Reshape", "target_shape": [-1, -1])",
       "target_shape[1]: expected a whole number from 1"},
      {"[4, 2]", R"("type": "Permute", "dims": [1, 1])", "each of 1 to 2 once"},
      {"[4, 2]", R"("type": "Conv1D", "filters": 1, "kernel_size": 2)",
       "layers[0].stride: expected a whole number"},
      {"[4, 2]", R"("type": "MaxPooling1D", "pool_size": 5)", "of at least 5 along axis 1"},
      {"[4, 2]", R"("type": "MaxPooling1D", "pool_size": 0)", "pool_size: expected a whole number from 1"},
      {"[4, 2]", R"("type": "Cropping1D", "cropping": 2)", "longer than 4 along axis 1"},
      {"[4, 2]", R"("type": "GroupNormalization", "num_groups": 3)", "whose channels divide into 3 groups"},
      {"[4, 2]", R"("type": "ZeroPadding1D", "padding": 100000000)", "past this network's limit of 4194304"},
      {"[1, 1, 1, 1]", R"("type": "UpSampling3D", "size": 2000)", "past this network's limit of 4194304"},
      {"[1, 1, 1]", R"("type": "UpSampling2D", "size": 5000, "interpolation": "Bicubic")", "at most 4096"},
      {"[65536, 65536]", R"("type": "Flatten")", "input_shape: expected samples of 1 to 268435456 values"},
      {"null", R"("type": "Flatten")", "architecture: input_shape: fill in this blank"},
  };
  for (const auto& mistake : cases) {
    const std::string error = error_of([&] { return single(mistake[0], mistake[1]); });
    EXPECT_NE(error.find(mistake[2]), std::string::npos) << error;
  }
  EXPECT_EQ(error_of<IoError>([] { return Sequential::from_architecture("absent.json"); }),
            "absent.json: cannot open: No such file or directory");
}

TEST(Network, TreatsNanAsItsSourceLibraryDoes) {
  on_every_target([] {
    EXPECT_EQ(dense("ReLU").predict(std::vector{nan, 1.0F}), floats({0, 0}, {1, 2}));
    EXPECT_TRUE(std::isnan(dense("Linear").add("ReLU").predict(std::vector{nan, 1.0F}).to_doubles()[0]));
    const Tensor pooled = single("[6, 1]", R"("type": "MaxPooling1D", "pool_size": 2)")
                              .predict(std::vector<float>{nan, 1, 1, nan, -3, -2});
    EXPECT_TRUE(all_close(pooled.to_doubles(), std::vector<double>{nan, nan, -2}, 0));
    EXPECT_EQ(Sequential({1}, {{"conventions", "grx"}}).add("ReLU").predict(std::vector{nan}),
              doubles({0}, {1, 1}));
  });
}

TEST(Network, SamePoolingWiderThanTheInputCountsOnlyRealCells) {
  const Sequential network = single(
      "[2, 1]", R"("type": "AveragePooling1D", "pool_size": 99999999, "stride": 1, "padding": "Same")");
  EXPECT_EQ(network.predict(std::vector{1, 4}), floats({2.5, 2.5}, {1, 2, 1}));
}

TEST(Network, RunsOtherSampleShapesThatItsLayersFit) {
  const Sequential network = single("[2, 1]", R"("type": "GlobalMaxPooling1D")");
  EXPECT_EQ(network.predict(floats({1, 5, 2}, {1, 3, 1})), floats({5}, {1, 1}));
  EXPECT_EQ(error_of<ShapeMismatch>([&] { return network.predict(floats({1, 5, 2}, {1, 3})); }),
            "expected 2 values in each row, or samples of shape [2, 1], found shape [1, 3]");
}

TEST(Network, BadEmbeddingIndexNamesItsCell) {
  Sequential network({2});
  network.add("Embedding").set_weights(0, {{"embeddings", floats({10, 20, 30}, {3, 1})}});
  EXPECT_EQ(network.predict(std::vector{-0.5, 2.9}), floats({10, 30}, {1, 2, 1}));
  for (const float bad : {-1.0F, 3.0F, nan}) {
    std::vector<float> indices(400);
    indices[301] = bad;
    const std::string error =
        error_of<InvalidCell>([&] { return network.predict(TensorView(indices, {200, 2})); });
    EXPECT_TRUE(error.starts_with("row 150, column 1: expected an Embedding index from 0 to 2")) << error;
  }
}

TEST(Network, GrxEmbeddingKeepsTheIndicesOfADeclaredSampleTogether) {
  Sequential network({2});
  network.add("Embedding", {{"embedding_dim", 1}}).set_weights(tensors({doubles({10, 20}, {2, 1})}));
  EXPECT_EQ(network.predict(std::vector{1, 0}), doubles({20, 10}, {1, 2, 1}));
  EXPECT_EQ(network.predict(doubles({1, 0, 1}, {1, 3})), doubles({20, 10, 20}, {3, 1}));
}

TEST(Network, ClassifierGivesLabelsAndProbabilities) {
  const Tensor rows = floats({0, 0, 100, 100}, {2, 2});
  const Tensor labels(std::vector<std::string>{"low", "high"});
  Record fields = dense("Softmax").model().fields();
  const Model model("network", fields.set("classes", labels).set("requires_finite", true));
  EXPECT_EQ(model.predict(rows), labels);
  EXPECT_TRUE(all_close(model.predict_proba(rows).to_doubles(), std::vector<double>{1, 0, 0, 1}, 1e-6));
  EXPECT_EQ(error_of<InvalidCell>([&] { return model.predict(std::vector{0.0F, nan}); }),
            "row 0, column 1: expected a finite number, found a missing value");
  EXPECT_THROW(Model("network", fields.set("classes", std::vector{1, 2, 3})), InvalidInput);

  Record binary = Sequential({1}).add("Identity").model().fields();
  const Model one_output("network", binary.set("classes", std::vector{7, 9}));
  EXPECT_EQ(one_output.predict(std::vector{0.5, 0.75}), Tensor(std::vector{7, 9}));
  EXPECT_EQ(one_output.predict_proba(std::vector{0.75}), floats({0.25, 0.75}, {1, 2}));

  Record multilabel = dense("Sigmoid").model().fields();
  EXPECT_EQ(Model("network", multilabel.set("multilabel", true)).predict(rows),
            Tensor(std::vector<std::int64_t>{1, 0, 1, 1}, {2, 2}));
}

TEST(Sequential, EachLoadOfASavedNetworkBringsItsRunningStatistics) {
  const auto saved = [](double mean) {
    Sequential trained;
    trained.add("BatchNorm1d", {{"eps", 0}, {"running_mean", List{mean}}, {"running_var", List{1}}});
    trained.set_weights(tensors({doubles({1}, {1}), doubles({0}, {1})}));
    return trained.model();
  };
  Sequential network;
  network.add("BatchNorm1d", {{"eps", 0}});
  network.set_weights(saved(3));
  network.set_weights(saved(5));
  EXPECT_EQ(network.predict(std::vector{7.0}), doubles({2}, {1, 1}));

  std::string warning;
  (void)save_to_bytes(
      saved(3), {.format = "grx", .work = {.on_warning = [&](std::string_view text) { warning = text; }}});
  EXPECT_NE(warning.find("running statistics, which are left out"), std::string::npos);
}

TEST(Sequential, NeverReadsLinearWeightsInAnotherLayoutUnnoticed) {
  std::vector<std::string> warnings;
  const WorkOptions work{.on_warning = [&](std::string_view text) { warnings.emplace_back(text); }};
  const Tensor weight = doubles({1, 2, 3, 4}, {2, 2});
  const Model named("record", {{"fc.weight", weight}});
  Sequential documented({2}, {{"linear_layout", "documented"}});
  documented.add("Linear", {{"bias", false}}).set_weights(named, work);
  EXPECT_EQ(documented.predict(std::vector{1, 10}), doubles({21, 43}, {1, 2}));

  Sequential gem({2});
  gem.add("Linear", {{"bias", false}}).set_weights(Model("record", {{"0", weight}}), work);
  EXPECT_TRUE(warnings.empty());
  gem.set_weights(named, work);
  ASSERT_EQ(warnings.size(), 1);
  EXPECT_NE(warnings[0].find("state linear_layout"), std::string::npos);
  EXPECT_EQ(error_of<StructureMismatch>([&] { gem.set_weights(documented.model()); }),
            "linear_layout: expected gem, found documented");
}

TEST(Sequential, RefusesTensorsThatWereSortedByName) {
  const auto fill = [](const char* first, const char* second) {
    const Record pair{{first, std::vector{1.0}}, {second, std::vector{1.0}}};
    Sequential().add("LayerNorm").set_weights(Model("tensors", {{"tensors", pair}}));
  };
  for (const auto& names : std::vector<std::array<const char*, 2>>{
           {"ln.bias", "ln.weight"}, {"beta", "gamma"}, {"11", "2"}, {"fc19.w", "fc1_w"}}) {
    EXPECT_NE(error_of<StructureMismatch>([&] { fill(names[0], names[1]); }).find("sorted by name"),
              std::string::npos)
        << names[0];
  }
  for (const auto& names : std::vector<std::array<const char*, 2>>{{"ln.weight", "ln.bias"},
                                                                   {"a_bias", "b_weight"},
                                                                   {"09", "10"},
                                                                   {"9", "10"},
                                                                   {"1", "10"},
                                                                   {"a1", "ab"}}) {
    EXPECT_NO_THROW(fill(names[0], names[1])) << names[0];
  }
}

TEST(Architecture, ANewOneKeepsTheLabelsAndColumnNames) {
  Record fields = dense("Softmax").model().fields();
  const std::vector<std::string> names{"a", "b"};
  const Model model("network", fields.set("classes", names).set("inputs", names));
  EXPECT_EQ(load(save_to_bytes(model), {.architecture = architecture_template(model)}).fields(), fields);
}

TEST(Architecture, AMistakeInTheJsonIsGivenItsLine) {
  for (const std::string mistake : {R"({"type": "ReLU", })", R"({"type": "ReLU"} {})", R"({"type": None})",
                                    R"({"type": "ELU", "alpha": 1.})", "{type: 1}"}) {
    const std::string error = error_of<InvalidInput>(
        [&] { return Sequential::from_architecture("{\"layers\": [\n\n" + mistake + ", 1, 1\n]}"); });
    EXPECT_TRUE(error.starts_with("architecture: not valid JSON near line 3: ")) << mistake << error;
  }
  for (const std::string& broken :
       {std::string("{"), std::string("{\""), "{\"a\":" + std::string(5000, '[') + "}"})
    EXPECT_THROW((void)Sequential::from_architecture(broken), InvalidInput);
}

TEST(Architecture, MayStartWithAByteOrderMark) {
  const ScratchFolder folder;
  write_text(folder / "net.json", "\xef\xbb\xbf{\"layers\": [{\"type\": \"ReLU\"}]}");
  EXPECT_EQ(Sequential::from_architecture((folder / "net.json").string()).size(), 1);
}

}  // namespace
}  // namespace modelkeep::testing
