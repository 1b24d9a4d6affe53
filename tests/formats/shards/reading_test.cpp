#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>

#include "formats/safetensors/by_hand.h"
#include "io/json.h"
#include "modelkeep/convert.h"
#include "modelkeep/verify.h"
#include "shard_examples.h"
#include "support/checks.h"
#include "support/disks.h"
#include "support/models.h"
#include "support/varied_record.h"

namespace modelkeep::testing {
namespace {

namespace fs = std::filesystem;

class Shards : public ::testing::Test {
 protected:
  Shards() { save(model, folder.path(), {.shard_size = "16"}); }

  [[nodiscard]] std::string refusal() const {
    return error_of<CorruptFile>([&] { return verify(folder.path()); });
  }

  void replace_in_index(const std::string& from, const std::string& to) const {
    std::string text = read_text(folder / index_name);
    write_text(folder / index_name, text.replace(text.find(from), from.size(), to));
  }

  TestDisk without_syncs;
  ScratchFolder folder;
  ScratchFolder other;
  Model model = flat_model(5, 1);
};

TEST_F(Shards, FollowHuggingFacesConvention) {
  EXPECT_EQ(folder.names(), (std::vector{shard_name(1, 3), shard_name(2, 3), shard_name(3, 3), index_name}));
  const Record index = read_json(folder / index_name).record();
  EXPECT_EQ(index.at("metadata").record().at("total_size").integer(), 40);
  EXPECT_EQ(index.at("weight_map").record().at("w3").text(), shard_name(2, 3));
  EXPECT_EQ(load(folder / shard_name(1, 3)).fields(), flat_model(2, 1).fields());
  EXPECT_TRUE(verify(folder / shard_name(1, 3)).checksummed);
}

TEST_F(Shards, OpenByTheFolderOrTheIndex) {
  for (const fs::path& path : {folder.path(), folder / "", folder / index_name}) {
    EXPECT_EQ(load(path).fields(), model.fields());
    EXPECT_EQ(load(path, {.map = true}).fields(), model.fields());
    EXPECT_TRUE(verify(path).checksummed);
    convert(path, other / "one.safetensors");
    EXPECT_EQ(read_bytes(other / "one.safetensors"), save_to_bytes(model));
  }
  EXPECT_THROW((void)load(read_bytes(folder / index_name)), Error);
}

TEST_F(Shards, HoldAnyModel) {
  std::vector<Model> models = {Model("record", varied_record()), Model("record", {})};
  for (const auto& [name, fixture] : models_of_every_kind()) models.push_back(fixture);
  for (const Model& saved : models) {
    save(saved, other / index_name, {.shard_size = "2KB"});
    ASSERT_EQ(load(other.path()).kind(), saved.kind());
    ASSERT_EQ(load(other.path()).fields(), saved.fields());
    convert(other.path(), other.path(), {}, {.shard_size = "1KiB"});
    ASSERT_EQ(load(other.path()).fields(), saved.fields());
  }
}

TEST_F(Shards, GiveOneTensorWithoutTheOtherShards) {
  fs::remove(folder / shard_name(1, 3));
  EXPECT_EQ(load_tensor(folder.path(), "w4"), Tensor(std::vector{5.0}));
  EXPECT_EQ(refusal(),
            (folder / index_name).string() + ": the shard \"" + shard_name(1, 3) + "\" is missing");
}

TEST_F(Shards, AreNoticedIfSwapped) {
  fs::rename(folder / shard_name(1, 3), folder / "aside");
  fs::rename(folder / shard_name(2, 3), folder / shard_name(1, 3));
  fs::rename(folder / "aside", folder / shard_name(2, 3));
  EXPECT_TRUE(refusal().ends_with("holds \"w2\", which its index puts in \"" + shard_name(2, 3) + '"'));
}

TEST_F(Shards, AreNoticedIfStaleAndRecoveredOnlyWithAWarning) {
  save(flat_model(5, 10), other.path(), {.shard_size = "16"});
  fs::copy_file(other / shard_name(3, 3), folder / shard_name(3, 3), fs::copy_options::overwrite_existing);
  EXPECT_TRUE(
      refusal().starts_with((folder / shard_name(3, 3)).string() + ": this is not the shard that was saved"));
  EXPECT_THROW((void)load_tensor(folder.path(), "w4"), CorruptFile);

  std::string warnings;
  const Model recovered =
      load(folder.path(),
           {.work = {.on_warning = [&](std::string_view text) { warnings += text; }}, .recover = true});
  EXPECT_EQ(recovered.fields().at("tensors").record().at("w4"), Value(std::vector{14.0}));
  EXPECT_TRUE(warnings.ends_with("left from another save: \"" + shard_name(3, 3) + '"')) << warnings;
}

TEST_F(Shards, NeverOpenAsAnotherModelAfterOneChangedBit) {
  for (const std::string& name : {index_name, shard_name(3, 3)}) {
    const Bytes file = read_bytes(folder / name);
    std::fstream stored(folder / name, std::ios::in | std::ios::out | std::ios::binary);
    const auto put = [&](std::size_t at, std::byte byte) {
      stored.seekp(static_cast<std::streamoff>(at)).put(static_cast<char>(byte)).flush();
    };
    for (std::size_t at = 0; at < file.size(); ++at) {
      put(at, file[at] ^ (std::byte{1} << (at % 8)));
      try {
        // The index's own metadata, such as the total size, is for other programs.
        ASSERT_EQ(load(folder.path()).fields(), model.fields()) << name << at;
        ASSERT_TRUE(name == index_name && verify(folder.path()).checksummed) << at;
      } catch (const Error& error) {
        ASSERT_NE(error.place().file, "");
      }
      put(at, file[at]);
    }
  }
}

TEST_F(Shards, MayNotLeaveTheFolder) {
  for (const std::string name :
       {"../a", "/etc/a", "sub/a", "..", "", R"(..\\a)", "a::b", R"(a\u0000)", "%2e%2e"}) {
    write_text(folder / index_name, R"({"weight_map":{"w":")" + name + "\"}}");
    EXPECT_NE(refusal().find("weight_map: expected the name of a file in the index's own folder"),
              std::string::npos)
        << name;
  }
}

TEST_F(Shards, MustBeFilesOfTensors) {
  const auto with_shard = [&](const std::string& name) {
    write_text(folder / index_name, R"({"weight_map":{"w0":")" + name + "\"}}");
    return refusal();
  };
  ASSERT_EQ(::mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_TRUE(with_shard("pipe").ends_with("is no regular file"));
  EXPECT_TRUE(with_shard(index_name).ends_with("expected a shard to be a safetensors or PyTorch file"));
  write_text(folder / "pointer", "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_TRUE(with_shard("pointer").ends_with("run `git lfs pull`"));
  EXPECT_TRUE(with_shard(shard_name(1, 3)).ends_with("holds \"w1\", which its index does not list"));
  write_text(folder / "empty", container("{}"));
  EXPECT_TRUE(with_shard("empty").ends_with("lacks \"w0\", which its index puts here"));
}

TEST_F(Shards, HaveAnIndexThatIsCheckedForItsForm) {
  replace_in_index(R"("w1":)", R"("w0":)");
  EXPECT_TRUE(refusal().ends_with(R"(weight_map: "w0" appears twice)"));
  replace_in_index(R"("w0":)", R"("x":)");
  EXPECT_THROW((void)load(folder.path()), CorruptFile);
  write_text(folder / index_name, R"({"weight_map":{},"weight_map":{}})");
  EXPECT_TRUE(refusal().ends_with(R"("weight_map" appears twice)"));
  write_text(folder / index_name, R"({"weight_map":{"w":1}})");
  EXPECT_TRUE(refusal().ends_with(R"(expected the file of "w" to be text)"));
  EXPECT_THROW((void)load(folder.path(), {.limits = {.header_bytes = 10}}), UnsupportedFormat);
}

TEST_F(Shards, MayOutnumberTheFilesThatAProcessCanOpen) {
  const Model many = flat_model(400, 0);
  rlimit usual = {};
  ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &usual), 0);
  const rlimit lowered = {256, usual.rlim_max};
  ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &lowered), 0);
  EXPECT_NO_THROW({
    save(many, other.path(), {.shard_size = "1"});
    convert(other.path(), folder / "one.safetensors");
    EXPECT_TRUE(load(other.path()).fields() == many.fields());
  });
  ::setrlimit(RLIMIT_NOFILE, &usual);
}

TEST_F(Shards, ReportOneRisingProgress) {
  std::vector<std::uint64_t> reports;
  const WorkOptions work{.on_progress = [&](std::uint64_t done, std::uint64_t total) {
    EXPECT_EQ(total, 40U);
    reports.push_back(done);
  }};
  const auto expect_rising = [&] {
    EXPECT_TRUE(!reports.empty() && std::ranges::is_sorted(reports) && reports.back() == 40);
    reports.clear();
  };
  save(model, other.path(), {.work = work, .shard_size = "16"});
  expect_rising();
  (void)verify(other.path(), {.work = work});
  expect_rising();
}

TEST_F(Shards, HaveASizeInDecimalOrBinaryUnits) {
  const Model two("record", {{"a", Bytes(1010)}, {"b", Bytes(10)}});
  for (const auto& [size, files] :
       {std::pair("1KB", 3U), {"1kib", 1U}, {"1020", 1U}, {"1019 B", 3U}, {"0.001MB", 3U}}) {
    save(two, other.path(), {.shard_size = size});
    EXPECT_EQ(other.names().size(), files) << size;
  }
  for (const char* size : {"0", "-1", "GB", "5G B", "1e3", "1.2.3"}) {
    EXPECT_TRUE(
        error_of<InvalidInput>([&] {
          save(two, other.path(), {.shard_size = size});
        }).ends_with("expected a size such as 5GB, 500MiB or 1000000, found \"" + std::string(size) + '"'));
  }
}

TEST_F(Shards, NeedAFolderAndTheSafetensorsFormat) {
  EXPECT_THROW(save(model, other / "a.safetensors", {.shard_size = "1"}), InvalidInput);
  EXPECT_THROW(save(model, other / "a", {.format = "json", .shard_size = "1"}), InvalidInput);
  EXPECT_THROW((void)save_to_bytes(model, {.shard_size = "1"}), InvalidInput);
  EXPECT_TRUE(other.names().empty());
}

TEST(ShardFixtures, StillOpenAndAreWrittenTheSame) {
  const fs::path frozen = fixture_path("shards/v1");
  EXPECT_EQ(load(frozen).fields(), varied_record());
  const ScratchFolder folder;
  save(varied_record(), folder.path(), {.durable = false, .shard_size = "64"});
  for (const std::string& name : folder.names())
    EXPECT_EQ(read_text(folder / name), read_text(frozen / name));
}

}  // namespace
}  // namespace modelkeep::testing
