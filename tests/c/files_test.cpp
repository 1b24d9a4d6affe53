#include <gmock/gmock.h>

#include "c/calls.h"
#include "modelkeep/error.h"
#include "modelkeep/verify.h"
#include "support/checks.h"

namespace modelkeep::testing {
namespace {

Outcome failed_load(const std::filesystem::path& path, modelkeep_load_options options = {}) {
  options.size = sizeof options;
  int stale = 0;
  auto* model = reinterpret_cast<modelkeep_model*>(&stale);
  Outcome outcome = call(modelkeep_load, path.c_str(), &options, &model);
  EXPECT_EQ(model, nullptr);
  return outcome;
}

TEST(CFiles, EachFailureHasItsCodeAndTheMessageOfCpp) {
  const ScratchFolder folder;
  Bytes damaged = read_bytes(fixture_path("portable/v1/kmeans.safetensors"));
  damaged.back() ^= std::byte{1};
  write_bytes(folder / "damaged", damaged);
  write_text(folder / "words", "These are only words, and no model of any kind at all.");
  for (const auto& [name, code] : {std::pair{"absent", MODELKEEP_IO_ERROR},
                                   {"words", MODELKEEP_UNSUPPORTED_FORMAT},
                                   {"damaged", MODELKEEP_CORRUPT_FILE}}) {
    const std::filesystem::path path = folder / name;
    const Outcome outcome = failed_load(path);
    EXPECT_EQ(outcome.code, code);
    EXPECT_EQ(outcome.error, error_of([&] { return load(path); }));
    EXPECT_EQ(call(modelkeep_verify, path.c_str(), nullptr, nullptr, nullptr).code, code);
  }
}

TEST(CFiles, StatedOptionsAreInsistedOn) {
  const auto path = fixture_path("rclib/v1/lms.rclib");
  modelkeep_load_options options = {};
  options.version = "2";
  EXPECT_EQ(failed_load(path, options).error, error_of([&] { return load(path, {.version = "2"}); }));
  options = {};
  options.format = "grx";
  EXPECT_EQ(failed_load(path, options).error, error_of([&] { return load(path, {.format = "grx"}); }));
  options = {};
  options.type = "KMeans";
  EXPECT_EQ(failed_load(path, options).code, MODELKEEP_STRUCTURE_MISMATCH);
}

TEST(CFiles, VerifyReplaysTheAnswersOfTheSource) {
  std::size_t all_rows = 0;
  for (const auto& path : fixture_files("portable", ".safetensors")) {
    std::int32_t checksummed = 0;
    std::size_t rows = 0;
    EXPECT_EQ(call(modelkeep_verify, path.c_str(), nullptr, &checksummed, &rows).error, "");
    EXPECT_EQ(checksummed, 1);
    EXPECT_EQ(rows, verify(path).replayed_rows);
    all_rows += rows;
  }
  EXPECT_GT(all_rows, 100U);
  std::int32_t checksummed = 1;
  EXPECT_EQ(call(modelkeep_verify, fixture_path("rclib/v1/lms.rclib").c_str(), nullptr, &checksummed, nullptr)
                .error,
            "");
  EXPECT_EQ(checksummed, 0);
}

TEST(CFiles, AnArchitectureMakesWeightsGiveTheAnswersOfRustyml) {
  const std::string architecture = fixture_path("rustyml_network/4/cnn.json");
  modelkeep_load_options options = {};
  options.size = sizeof options;
  options.architecture = architecture.c_str();
  const CModel model = open_fixture("rustyml_network/4/cnn.bin", &options);

  const Record frozen = read_json(architecture).record().at("cases").list().front().record();
  const std::vector<double> wide = flatten_numbers(frozen.at("input"));
  const std::vector<float> images(wide.begin(), wide.end());
  const std::vector<std::size_t> shape = {2, 8, 7, 2};
  const Outcome outcome =
      run(modelkeep_run_matrix, model.get(), "predict", MODELKEEP_F32, images.data(), shape.data(), 4);
  ASSERT_EQ(outcome.error, "");
  ASSERT_EQ(outcome.answer->dtype, MODELKEEP_F32);
  const std::vector<float> found = elements_of<float>(*outcome.answer);
  EXPECT_TRUE(
      all_close(std::vector<double>(found.begin(), found.end()), flatten_numbers(frozen.at("output")), 1e-5));
}

}  // namespace
}  // namespace modelkeep::testing
