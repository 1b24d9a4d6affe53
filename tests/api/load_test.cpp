// How load treats files that are cut off, huge or no model at all.

#include <atomic>
#include <set>

#include "core/text.h"
#include "formats/rustyml/helpers.h"
#include "support/disks.h"

namespace modelkeep::testing {
namespace {

std::vector<std::filesystem::path> fixtures_of_every_format() {
  std::vector<std::filesystem::path> paths;
  for (const auto& [folder, extension] :
       {std::pair("portable", ".safetensors"), std::pair("rclib", ".rclib"), std::pair("grx", ".grx"),
        std::pair("rustyml", ".bin"), std::pair("rustyml_network", ".bin"), std::pair("rustyml_old", ".bin"),
        std::pair("rustyml_old/0.12", ".json")}) {
    for (const auto& path : fixture_files(folder, extension)) paths.push_back(path);
  }
  return paths;
}

/// Some prefixes are, byte for byte, whole files that RustyML writes: a model of a few bytes, or a forest of
/// 0.13, which lacks the last two fields of a later one. Those must open, so they get a warning.
void expect_refused_or_flagged(std::span<const std::byte> prefix, const std::filesystem::path& path) {
  Warnings warnings;
  try {
    (void)load(prefix, {.work = warnings.work()});
  } catch (const Error&) {
    return;
  }
  SCOPED_TRACE(path.string() + " cut to " + std::to_string(prefix.size()));
  EXPECT_EQ(path.parent_path().parent_path().filename(), "rustyml");
  const bool forest = path.filename().string().starts_with("IsolationForest");
  EXPECT_TRUE(mentions(warnings.text,
                       forest && prefix.size() > 20 ? "RustyML 0.13" : "all that is left of a larger file"));
}

/// Cuts each fixture at every byte near its two ends, and at every `stride`th byte between.
void check_prefixes(std::size_t stride) {
  constexpr std::size_t edge = 72;
  std::set<std::string> short_prefixes;
  for (const auto& path : fixtures_of_every_format()) {
    const Bytes bytes = read_bytes(path);
    for (std::size_t size = 0; size < bytes.size(); ++size) {
      const auto prefix = std::span(bytes).first(size);
      const bool wanted = size < edge ? short_prefixes.emplace(text_of(prefix)).second
                                      : size % stride == 0 || size + 20 > bytes.size();
      if (wanted) expect_refused_or_flagged(prefix, path);
    }
  }
}

TEST(Load, NeverSilentlyOpensAFileThatIsCutOff) { check_prefixes(211); }

// `make interop` runs this one, which takes half a minute.
TEST(Load, DISABLED_NeverSilentlyOpensAnyPrefixOfAnyFixture) { check_prefixes(1); }

TEST(Load, TakesAStubWithThePortableExtensionForAPortableFile) {
  const ScratchFolder folder;
  // A header of 256 bytes starts as an unfitted StandardScaler does.
  write_bytes(folder / "cut.safetensors", read_bytes(crate_file("StandardScaler-1-unfitted")));
  EXPECT_TRUE(mentions(error_of<CorruptFile>([&] { return load(folder / "cut.safetensors"); }), "cut off"));
  EXPECT_EQ(load(folder / "cut.safetensors", {.type = "StandardScaler"}).kind(), "standard_scaler");
}

TEST(Load, SaysHowToOpenAModelThatLooksLikeACutPortableFile) {
  const Bytes bytes = as_rustyml(Model("knn_classifier", {{"neighbors", 200}}));
  EXPECT_TRUE(mentions(error_of<CorruptFile>([&] { return load(bytes); }), "--as KNN"));
  EXPECT_EQ(load(bytes, {.type = "KNN"}).fields().at("neighbors").integer(), 200);
  EXPECT_EQ(load(as_rustyml(Model("knn_classifier", {{"neighbors", 16}}))).kind(), "knn_classifier");
}

TEST(Load, OpensAShortFileWithAnAbsurdSettingOnlyByItsType) {
  const Bytes bytes = as_rustyml(Model("dbscan", {{"eps", 1e-310}}));
  EXPECT_THROW((void)load(bytes), Error);
  EXPECT_EQ(load(bytes, {.type = "DBSCAN"}).fields().at("eps").number(), 1e-310);
}

TEST(Load, RefusesAHugeTableFromItsFirstBytes) {
  const ScratchFolder folder;
  const auto repeated = [](std::string_view line) {
    std::string text;
    while (text.size() < 8192) text += line;
    return text;
  };
  for (const std::string& start :
       {repeated("2024-01-01,1.5\n"), repeated("{\"k\": 1, \"labels\": 2}\n"), std::string("PAR1\x15\x04")}) {
    write_text(folder / "table", start);
    std::filesystem::resize_file(folder / "table", std::uintmax_t{1} << 30U);
    for (const std::string type : {"", "KMeans"}) {
      TestDisk disk;
      std::atomic<int> reads = 0;
      disk.before = [&](std::string_view call) {
        reads += call == "read" ? 1 : 0;
        return 0;
      };
      EXPECT_THROW((void)load(folder / "table", {.type = type}), Error);
      EXPECT_EQ(reads, 1) << start.substr(0, 10);
    }
  }
}

TEST(Load, CallsJunkWithAStatedTypeCorrupt) {
  for (const std::string& junk : {std::string("not a model at all"), std::string(40, '\xff')}) {
    EXPECT_TRUE(mentions(error_of<CorruptFile>([&] { return load(bytes_of(junk), {.type = "KMeans"}); }),
                         "read as the KMeans"));
  }
}

}  // namespace
}  // namespace modelkeep::testing
