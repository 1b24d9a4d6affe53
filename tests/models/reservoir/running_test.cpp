#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <limits>
#include <new>

#include "kernels/every_target.h"
#include "modelkeep/esn.h"
#include "modelkeep/file.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/paths.h"
#include "support/series.h"

namespace {
std::atomic<std::size_t> allocations = 0;
std::atomic<std::size_t> allocated_bytes = 0;
}  // namespace

// Counting replacements for the whole test program.
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  allocated_bytes += size;
  return std::malloc(size);
}
void* operator new(std::size_t size) {
  if (void* memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

namespace modelkeep::testing {
namespace {

Model fixture(const std::string& name) { return load(fixture_path("rclib/" + name + ".rclib")); }
Model changed(const Model& model, std::string_view path, const Value& value) {
  return {"esn", with_value(model.fields(), path, value).record()};
}

TEST(EsnStep, GivesTheBitsOfPredictOnlineAndAllocatesNothing) {
  for (const auto& path : fixture_files("rclib", ".rclib")) {
    SCOPED_TRACE(path);
    Esn stepped(load(path));
    if (stepped.output_width() == 0) continue;
    const std::size_t in = stepped.input_width();
    const std::size_t out = stepped.output_width();
    const Tensor inputs = sines(10, 1, in);
    const Tensor expected = Esn(stepped).predict_online(inputs);
    std::vector<double> outputs(10 * out);
    const std::size_t before = allocations;
    for (std::size_t row = 0; row < 10; ++row) {
      stepped.step(inputs.values<double>().subspan(row * in, in), std::span(outputs).subspan(row * out, out));
    }
    EXPECT_EQ(allocations, before);
    EXPECT_EQ(Tensor(outputs, {10, out}), expected);
  }
}

TEST(EsnLearn, AllocatesNothing) {
  const Esn::Readout readouts[] = {
      Esn::Lms{}, Esn::Rls{.lambda = 0.99},
      Esn::Rls{.lambda = 0.99, .forgetting_method = Esn::Forgetting::directional}};
  for (const Esn::Readout& readout : readouts) {
    Esn esn({Esn::RandomSparse{}, Esn::Nvar{2, 2}}, readout, Esn::Connection::parallel);
    esn.prepare(1, 1);
    std::array<double, 1> value = {0.5};
    const std::size_t before = allocations;
    for (int i = 0; i < 10; ++i) {
      esn.step(std::array{0.3}, value);
      esn.learn(std::array{1.0});
    }
    EXPECT_EQ(allocations, before);
    EXPECT_GT(value[0], 0);
    (void)esn.model();
    EXPECT_GT(allocations, before);
  }
}

TEST(EsnFit, ByCholeskyKeepsNoStates) {
  const auto bytes_for = [](std::size_t rows) {
    Esn esn({Esn::RandomSparse{.n_neurons = 50}}, Esn::Ridge{});
    const Tensor series = sines(rows, 0);
    const std::size_t before = allocated_bytes;
    esn.fit(series, series);
    return allocated_bytes - before;
  };
  // Keeping them would take 400 bytes a row.
  EXPECT_LT(bytes_for(20'000), bytes_for(2'000) + (18'000 * 8));
}

TEST(EsnPredict, AgreesOnEveryTargetAndWithAnyThreads) {
  Esn esn({Esn::RandomSparse{.n_neurons = 601, .spectral_radius = 0, .sparsity = 0.2, .leak_rate = 0.1}},
          Esn::Lms{.learning_rate = 1e-4});
  const Tensor series = sines(8, 0, 3);
  esn.fit(series, series);
  const Tensor expected = esn.predict(series, {.threads = 1});
  EXPECT_EQ(esn.predict(series, {.threads = 3}), expected);
  on_every_target([&] {
    EXPECT_TRUE(all_close(esn.predict(series).values<double>(), expected.values<double>(), 1e-12));
  });
}

TEST(EsnGenerate, JoinsUpAcrossCalls) {
  Esn whole(fixture("v1/deep_rls_forgetting"));
  Esn parts = whole;
  const Tensor expected = whole.predict_generative(sines(3, 0, 2), 7);
  EXPECT_EQ(parts.predict_generative(sines(3, 0, 2), 0).shape(), (Shape{0, 2}));
  EXPECT_EQ(parts.predict_generative(TensorView(), 4), slice(expected, 0, 4));
  EXPECT_EQ(parts.predict_generative(TensorView(), 3), slice(expected, 4, 7));
}

TEST(EsnReset, ZeroesTheStateAndEndsTheRunningAverage) {
  for (const auto& [name, part] :
       {std::pair("v4/reward_reservoir", "reservoirs.0"), {"v4/reward_readout", "readout"}}) {
    const std::string flag = part + std::string(".learning.post_average_initialized");
    Esn esn(fixture(name));
    EXPECT_TRUE(value_at(esn.model().fields(), flag).boolean());
    esn.reset();
    EXPECT_FALSE(value_at(esn.model().fields(), flag).boolean());
    EXPECT_EQ(value_at(esn.model().fields(), "reservoirs.0.state"), Value(std::vector<double>(8)));
  }
}

TEST(EsnFields, OtherActivationsAndALeakForEachNeuronRun) {
  const Record layer = {
      {"type", "random_sparse"},
      {"n_neurons", 2},
      {"leak_rate", std::vector{1.0, 0.25}},
      {"weights",
       Record{{"offsets", std::vector{0, 0, 1}}, {"sources", std::vector{0}}, {"values", std::vector{2.0}}}},
      {"bias", std::vector{0.0, -1.0}},
      {"state", std::vector{0.0, 0.0}},
      {"input_weights", Tensor(std::vector{1.0, 0.0}, {1, 2})}};
  const Model model("esn", {{"connection", "serial"}, {"reservoirs", List{layer}}});
  const auto states = [&](const char* activation) {
    return changed(model, "reservoirs.0.activation", activation)
        .transform(std::vector{1.0, -1.0})
        .to_doubles();
  };
  EXPECT_EQ(states("identity"), (std::vector{1.0, -0.25, -1.0, 0.0625}));
  EXPECT_EQ(states("relu"), (std::vector{1.0, 0.0, 0.0, 0.25}));
  EXPECT_NEAR(states("sigmoid")[0], 1 / (1 + std::exp(-1)), 1e-15);
  EXPECT_NEAR(states("softplus")[0], std::log1p(std::exp(1)), 1e-15);
  EXPECT_NEAR(states("softmax")[1], 0.25 / (1 + std::exp(2)), 1e-15);
}

TEST(EsnErrors, NameTheCauseAndChangeNothing) {
  Esn esn(fixture("v4/reward_reservoir"));
  const Record before = esn.model().fields();
  std::array<double, 2> two = {};
  const double infinity = std::numeric_limits<double>::infinity();
  EXPECT_EQ(error_of<ShapeMismatch>([&] { return esn.predict(sines(3, 0, 2)); }),
            "expected 1 value in each row, found 2");
  EXPECT_EQ(error_of<ShapeMismatch>([&] { esn.step(two, two); }), "expected 1 input, found 2");
  EXPECT_EQ(error_of<ShapeMismatch>([&] { esn.step(std::array{1.0}, two); }), "expected 1 output, found 2");
  EXPECT_EQ(error_of([&] { return esn.predict(std::vector{1.0, infinity}); }),
            "the potential of a reward-modulated reservoir would not be finite");
  error_of<Cancelled>([&] { return esn.predict(sines(600, 0), {.should_stop = [] { return true; }}); });
  EXPECT_EQ(esn.model().fields(), before);

  Esn rewarded(fixture("v5/reward_decorrelated"));
  EXPECT_EQ(error_of([&] { return rewarded.predict(std::vector{1.0, infinity, 1.0}); }),
            "a reward-modulated readout needs finite features");
  EXPECT_EQ(error_of([&] { return rewarded.predict_generative(TensorView(), 1); }),
            "generating feeds each output back, but this network takes 3 values and gives 1");
  EXPECT_EQ(error_of([] { return fixture("v4/no_readout").predict(sines(1, 0, 2)); }),
            "this network has no readout; transform gives its features");
  EXPECT_EQ(error_of([] { return fixture("v1/untrained").predict(sines(1, 0)); }),
            "the readout is not trained yet, so the network cannot predict");
  EXPECT_EQ(error_of<StructureMismatch>([] { return Esn(Model("record", {})); }),
            "expected a model of kind esn, found record");
}

TEST(EsnWidths, ThatAppearOnlyAtTheFirstInputAreCheckedThen) {
  Esn wide({Esn::Nvar{.num_lags = 1000, .polynomial_order = 2}}, Esn::Ridge{});
  EXPECT_NE(
      error_of([&] { return wide.transform_online(sines(1, 0, 2)); }).find("more than 1000000 features"),
      std::string::npos);
  Esn deep({Esn::Nvar{.num_lags = 1'000'000}, Esn::RandomSparse{}}, Esn::Ridge{});
  EXPECT_TRUE(error_of([&] {
                return deep.transform_online(sines(1, 0));
              }).starts_with("reservoirs[1]: with 1000000 values arriving"));

  const Model trained = fixture("v5/directional_rls");
  const Model unlocked =
      changed(trained, "reservoirs.0", Record{{"type", "nvar"}, {"num_lags", 2}, {"polynomial_order", 1}});
  EXPECT_EQ(unlocked.predict(sines(4, 0)), trained.predict(sines(4, 0)));
  EXPECT_EQ(error_of([&] { return unlocked.predict(sines(4, 0, 2)); }),
            "readout.weights: expected rows for 4 features and a bias, found 3 rows");
}

}  // namespace
}  // namespace modelkeep::testing
