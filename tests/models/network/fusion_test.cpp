// A value that is also an output of the network is never merged away. So listing every node as an output
// turns fusion off, and gives the answers that the fused network must match bit for bit.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "kernels/every_target.h"
#include "modelkeep/sequential.h"
#include "models/network/layers/settings.h"
#include "models/network/planning.h"

namespace modelkeep::network {
namespace {

/// Builds a graph with random weights, in which layer i is applied once, at node i + 1.
template <class T>
class FusionCase {
 public:
  explicit FusionCase(Shape input)
      : input_(std::move(input)), nodes_{Record{{"input_shape", size_list(input_)}}} {}

  /// Returns the new node.
  std::size_t add(Record layer, const Shape& inputs, const std::map<std::string, Shape>& shapes = {}) {
    Record weights;
    for (const auto& [name, shape] : shapes)
      weights.set(name, random_tensor(shape, name == "moving_variance" ? 0 : -1));
    if (!weights.empty()) layer.set("weights", weights);
    nodes_.emplace_back(Record{{"layer", layers_.size()}, {"inputs", size_list(inputs)}});
    layers_.emplace_back(std::move(layer));
    return layers_.size();
  }

  std::size_t normalize(std::size_t input, std::size_t width) {
    return add(
        {{"type", "BatchNormalization"}, {"epsilon", 0.01}}, {input},
        {{"gamma", {width}}, {"beta", {width}}, {"moving_mean", {width}}, {"moving_variance", {width}}});
  }

  std::size_t dense(std::size_t input, std::size_t depth, std::size_t units) {
    return add({{"type", "Dense"}, {"activation", "Linear"}}, {input},
               {{"kernel", {depth, units}}, {"bias", {1, units}}});
  }

  void expect_same_answers_in(std::size_t steps) {
    const Model fused = model({layers_.size()});
    EXPECT_EQ(plan_network(describe(fused.fields()), input_).plan.steps.size(), steps);
    Shape every_node;
    for (std::size_t node = layers_.size(); node > 0; --node) every_node.push_back(node);
    const Model unfused = model(every_node);
    for (const std::size_t samples : {1, 7}) {
      const Tensor rows = random_tensor({samples, size_of(input_)}, -1);
      const Tensor all = unfused.predict(rows, {.threads = 1});
      for (const std::size_t threads : {1, 3}) {
        const Tensor found = fused.predict(rows, {.threads = threads});
        std::vector<T> expected;
        for (std::size_t sample = 0; sample < samples; ++sample) {
          const auto last_node = all.values<T>().subspan(sample * all.shape()[1], found.size() / samples);
          expected.insert(expected.end(), last_node.begin(), last_node.end());
        }
        EXPECT_TRUE(found == Tensor(expected, found.shape()))
            << samples << " rows, " << threads << " threads";
      }
    }
  }

 private:
  Tensor random_tensor(const Shape& shape, T least) {
    std::uniform_real_distribution<T> uniform(least, 1);
    std::vector<T> values(size_of(shape));
    for (T& value : values) value = uniform(random_);
    return Tensor(std::move(values), shape);
  }

  [[nodiscard]] Model model(const Shape& outputs) const {
    return {"graph", {{"layers", layers_}, {"nodes", nodes_}, {"outputs", size_list(outputs)}}};
  }

  Shape input_;
  List nodes_;
  List layers_;
  std::mt19937 random_{1};
};

struct PaddedConvolution {
  Shape extents;
  /// The zeros before and after each axis.
  std::vector<Shape> padding;
  std::size_t stride;
  std::size_t dilation;
};

/// Pads and convolves the input twice, and adds the two results as a residual block does.
template <class T>
void check_residual_block(const PaddedConvolution& block, std::size_t channels, std::size_t filters) {
  const std::size_t rank = block.extents.size();
  SCOPED_TRACE(fmt::format("rank {}, first extent {}, {} filters", rank, block.extents.front(), filters));
  Shape input = block.extents;
  input.push_back(channels);
  Shape kernel(rank, 3);
  kernel.insert(kernel.end(), {channels, filters});
  List padding;
  for (const Shape& pair : block.padding) padding.emplace_back(size_list(pair));
  FusionCase<T> graph(input);
  const auto convolve = [&] {
    const std::size_t padded = graph.add(
        {{"type", fmt::format("ZeroPadding{}D", rank)}, {"padding", rank == 1 ? padding[0] : Value(padding)}},
        {0});
    return graph.add({{"type", fmt::format("Conv{}D", rank)},
                      {rank == 1 ? "stride" : "strides", block.stride},
                      {"dilation_rate", block.dilation},
                      {"activation", "Linear"}},
                     {padded}, {{"kernel", kernel}, {"bias", {filters}}});
  };
  const std::size_t shortcut = convolve();
  const std::size_t branch = graph.normalize(convolve(), filters);
  graph.add({{"type", "ReLU"}}, {graph.add({{"type", "Add"}}, {branch, shortcut})});
  graph.expect_same_answers_in(2);
}

TEST(Fusion, AResidualBlockBecomesItsTwoConvolutions) {
  const std::vector<PaddedConvolution> blocks{
      {{300}, {{4, 0}}, 1, 2},
      {{24, 24}, {{1, 1}, {1, 1}}, 1, 1},
      {{21, 16}, {{0, 1}, {2, 0}}, 2, 1},
      {{12, 9}, {{0, 0}, {3, 2}}, 1, 2},
      // A whole band may be padding.
      {{2, 30}, {{20, 0}, {0, 0}}, 1, 1},
      {{9, 4, 5}, {{1, 2}, {0, 0}, {2, 1}}, 1, 1},
      {{10, 5, 5}, {{0, 0}, {1, 1}, {0, 0}}, 1, 1},
  };
  testing::on_every_target([&] {
    for (const PaddedConvolution& block : blocks) {
      check_residual_block<float>(block, 12, 21);
      check_residual_block<double>(block, 2, 8);
    }
  });
}

TEST(Fusion, AProductDeeperThanOneSlabIsScaledAndAddedToOnce) {
  testing::on_every_target([] {
    FusionCase<float> graph({3, 1100});
    const std::size_t shortcut = graph.dense(0, 1100, 35);
    const std::size_t branch = graph.normalize(graph.dense(0, 1100, 35), 35);
    graph.add({{"type", "Softmax"}}, {graph.add({{"type", "Add"}}, {shortcut, branch})});
    graph.expect_same_answers_in(2);
  });
}

TEST(Fusion, NeverChangesTheOrderOfTheArithmetic) {
  FusionCase<float> scaled_after_the_sum({5});
  const std::size_t sum =
      scaled_after_the_sum.add({{"type", "Add"}}, {0, scaled_after_the_sum.dense(0, 5, 5)});
  scaled_after_the_sum.normalize(sum, 5);
  scaled_after_the_sum.expect_same_answers_in(2);

  FusionCase<float> added_after_the_activation({5});
  const std::size_t product = added_after_the_activation.dense(0, 5, 5);
  added_after_the_activation.add({{"type", "Add"}},
                                 {0, added_after_the_activation.add({{"type", "ReLU"}}, {product})});
  added_after_the_activation.expect_same_answers_in(2);

  FusionCase<float> doubled({5});
  const std::size_t half = doubled.dense(0, 5, 5);
  doubled.add({{"type", "Add"}}, {half, half});
  doubled.expect_same_answers_in(2);
}

}  // namespace
}  // namespace modelkeep::network
