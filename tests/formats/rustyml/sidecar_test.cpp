#include "formats/rustyml/helpers.h"

namespace modelkeep::testing {
namespace {

class RustymlSidecar : public ::testing::Test {
 protected:
  void place(const std::string& name, const std::string& release, std::string_view text) const {
    write_bytes(model, read_bytes(crate_file(name, release)));
    write_text(sidecar, text);
  }
  [[nodiscard]] std::string refusal(const LoadOptions& options = {}) const {
    return error_of<StructureMismatch>([&] { return load(model, options); });
  }

  ScratchFolder folder;
  std::filesystem::path model = folder / "model.bin";
  std::filesystem::path sidecar = folder / "model.bin.version";
};

TEST_F(RustymlSidecar, SettlesTheReleaseWithNoWarning) {
  for (const char* text : {"rustyml-0.13", "rustyml-0.13.0\r\n", "rustyml-0.13 v2"}) {
    place("SVC-0", "0.13", text);
    Warnings warnings;
    EXPECT_EQ(load(model, {.work = warnings.work()}).classes()->to_doubles(), (std::vector<double>{-1, 1}));
    EXPECT_EQ(warnings.text, "");
  }
}

TEST_F(RustymlSidecar, ThatContradictsTheBytesIsRefusedUntilOverridden) {
  place("KMeans-0", "0.13", "rustyml-0.14");
  EXPECT_TRUE(mentions(refusal(), "says RustyML 0.14, but the file has the layout of 0.13"));
  EXPECT_TRUE(mentions(refusal(), "override it with --from rustyml:0.13"));
  EXPECT_EQ(load(model, {.version = "0.13"}).kind(), "kmeans");
}

TEST_F(RustymlSidecar, ThatIsNotUnderstoodIsRefusedUntilOverridden) {
  for (const char* text : {"", "v3", "rustyml-", "rustyml-0.99", "rustyml-0.140", "rustyml-0.14x"}) {
    place("PCA-0", "0.14", text);
    EXPECT_TRUE(mentions(refusal(), "--from rustyml:RELEASE")) << text;
    EXPECT_EQ(load(model, {.version = "0.14"}).kind(), "pca");
  }
}

TEST_F(RustymlSidecar, MustHoldTheExpectedTag) {
  for (const char* text : {"rustyml-0.14 schema 3\n", "rustyml-0.14\nschema 3", "rustyml-0.14/schema 3",
                           "rustyml-0.14.0-schema 3"}) {
    place("PCA-0", "0.14", text);
    EXPECT_EQ(load(model, {.tag = "schema 3"}).kind(), "pca");
  }
  EXPECT_TRUE(
      mentions(refusal({.tag = "schema 4"}), "found \"schema 3\"; to open the model anyway, expect no tag"));
  EXPECT_TRUE(mentions(refusal({.version = "0.14", .tag = "schema 4"}), "expected the schema tag"));
  std::filesystem::remove(sidecar);
  EXPECT_TRUE(mentions(refusal({.tag = "schema 3"}), "found none"));
}

TEST_F(RustymlSidecar, IsWrittenOnlyWhenAskedFor) {
  const Model pca = load(crate_file("PCA-0"));
  save(pca, model);
  EXPECT_EQ(folder.names(), std::vector<std::string>{"model.bin"});
  save(pca, model, {.version = "0.17", .sidecar = true});
  EXPECT_EQ(read_text(sidecar), "rustyml-0.17");
  save(pca, model, {.tag = "v2"});
  EXPECT_EQ(read_text(sidecar), "rustyml-0.14 v2");
  save(pca, model, {.tag = ""});
  EXPECT_EQ(read_text(sidecar), "rustyml-0.14");
}

TEST_F(RustymlSidecar, FollowsAMigrationAndKeepsItsTag) {
  place("KMeans-0", "0.13", "rustyml-0.13/v2");
  save(load(model), model, {.version = "0.14"});
  EXPECT_EQ(read_text(sidecar), "rustyml-0.14/v2");
  EXPECT_EQ(origin_of(load(model), "version"), "0.14");
}

TEST_F(RustymlSidecar, IsLeftAloneWhenTheSaveIsRefused) {
  place("LDA-0", "0.14", "rustyml-0.14");
  EXPECT_THROW(save(load(model), model, {.version = "0.13"}), UnsupportedFormat);
  EXPECT_EQ(read_text(sidecar), "rustyml-0.14");
  EXPECT_EQ(read_bytes(model), read_bytes(crate_file("LDA-0")));
}

TEST_F(RustymlSidecar, ReplacesSomeOtherFileOnlyWhenToldTo) {
  place("LDA-0", "0.14", "my own notes");
  const Model pca = load(crate_file("PCA-0"));
  EXPECT_TRUE(mentions(error_of([&] { save(pca, model); }), "is not a RustyML sidecar"));
  EXPECT_EQ(read_bytes(model), read_bytes(crate_file("LDA-0")));
  save(pca, model, {.sidecar = true});
  EXPECT_EQ(read_text(sidecar), "rustyml-0.14");
}

}  // namespace
}  // namespace modelkeep::testing
