#include "models/network/engine/engine.h"

#include <gtest/gtest.h>

#include <random>

#include "modelkeep/sequential.h"
#include "models/network/engine/buffer_plan.h"
#include "models/network/planning.h"

namespace modelkeep::network {
namespace {

TEST(BufferPlan, NeverLetsTwoLiveValuesOverlap) {
  std::mt19937 random(1);
  for (int attempt = 0; attempt < 200; ++attempt) {
    Plan plan{.input_size = 1 + random() % 40};
    std::vector<std::size_t> sizes{plan.input_size};
    std::vector<std::size_t> last_reader(13);
    for (std::size_t step = 0; step < 12; ++step) {
      const std::vector<ValueId> inputs{step, random() % (step + 1)};
      for (const ValueId input : inputs) last_reader[input] = step;
      plan.steps.push_back({Copy(), inputs, sizes[step], 1 + random() % 40});
      sizes.push_back(plan.steps.back().output_size);
    }
    const BufferPlan buffers = plan_buffers(plan, true, 4);
    for (ValueId later = 1; later < plan.steps.size(); ++later) {
      const std::size_t start = buffers.offsets[later];
      ASSERT_LE(start + sizes[later], buffers.size);
      for (ValueId earlier = 0; earlier < later; ++earlier) {
        if (last_reader[earlier] + 1 < later) continue;
        const std::size_t other = buffers.offsets[earlier];
        ASSERT_TRUE(start + sizes[later] <= other || other + sizes[earlier] <= start);
      }
    }
  }
}

TEST(BufferPlan, GivesAChainTwoBuffers) {
  Plan plan{.input_size = 8};
  for (ValueId value = 0; value < 50; ++value) plan.steps.push_back({Copy(), {value}, 8, 8});
  EXPECT_EQ(plan_buffers(plan, true, 1).size, 16);
}

TEST(Engine, PacksAMatrixOnceForEveryUseAndEveryLength) {
  Sequential network = Sequential::from_architecture(R"({"layers": [{"type": "Dense", "activation": "ReLU"}],
      "nodes": [{"input_shape": [3, 1]}, {"layer": 0, "inputs": [0]}, {"layer": 0, "inputs": [1]}]})");
  const Tensor one(std::vector{1.0F}, {1, 1});
  network.set_weights(0, {{"kernel", one}, {"bias", one}});
  const Model model = network.model();
  PackedWeights packed;
  for (const std::size_t length : {3, 7}) {
    const Plan plan = plan_network(describe(model.fields()), {length, 1}).plan;
    EXPECT_EQ(plan.steps.size(), 2) << "each ReLU is fused into its product";
    const Tensor output = make_engine(plan, packed)(Tensor(std::vector<float>(length, 1)), 1);
    EXPECT_EQ(output, Tensor(std::vector<float>(length, 3), {1, length, 1}));
  }
  EXPECT_EQ(packed.size(), 1);
}

}  // namespace
}  // namespace modelkeep::network
