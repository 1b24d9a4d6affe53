// convert, diff_files, inspect and load_tensor on files whose tensors are read a piece at a time. The sizes
// here are just large enough for several pieces; tests/cli/test_larger_than_memory.py caps the memory.

#include <fcntl.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <random>

#include "core/dtype.h"
#include "formats/contents.h"
#include "modelkeep/convert.h"
#include "modelkeep/diff.h"
#include "modelkeep/inspect.h"
#include "modelkeep/state.h"
#include "modelkeep/verify.h"
#include "support/checks.h"
#include "support/disks.h"
#include "support/files.h"
#include "support/varied_record.h"

namespace modelkeep::testing {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t mib = std::size_t{1} << 20U;
constexpr std::size_t piece = PieceReader::piece_size;

Tensor from_bytes(DType dtype, const Shape& shape, Bytes bytes) {
  const auto owner = std::make_shared<const Bytes>(std::move(bytes));
  return {dtype, shape, owner->data(), owner};
}

Tensor noise(DType dtype, const Shape& shape) {
  Bytes bytes(byte_size(dtype, shape).value());
  std::minstd_rand random(bytes.size() + 1);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random() % (dtype == DType::boolean ? 2 : 251));
  return from_bytes(dtype, shape, std::move(bytes));
}

/// Tensors that end before, on and after the edges of chunks and windows, and every other sort of value.
const Record& awkward_state() {
  static const Record state =
      varied_record()
          .set("odd", noise(DType::u8, {(5 * mib) + 3}))
          .set("whole", noise(DType::f64, {mib / 2}))
          .set("nothing", noise(DType::f32, {0, 3}))
          .set("inner", List{noise(DType::f16, {3, 200'001}), noise(DType::boolean, {mib + 1})})
          .set("position", Tensor(std::vector<std::uint64_t>{1}, {}));
  return state;
}

Model tensor_set(const Record& tensors) { return {"tensors", {{"tensors", tensors}}}; }

class CountingDisk final : public TestDisk {
 public:
  ssize_t read_at(int descriptor, std::uint64_t offset, std::span<std::byte> out) override {
    bytes_read += out.size();
    return TestDisk::read_at(descriptor, offset, out);
  }
  ssize_t write_at(int descriptor, std::uint64_t offset, std::span<const std::byte> bytes) override {
    errno = write_at_error;
    return errno != 0 ? -1
                      : TestDisk::write_at(descriptor, offset,
                                           bytes.first(std::min<std::size_t>(bytes.size(), 100)));
  }

  std::atomic<std::size_t> bytes_read = 0;
  int write_at_error = 0;
};

class Streaming : public ::testing::Test {
 protected:
  fs::path saved(const std::string& name, const Model& model) {
    save(model, folder / name);
    return folder / name;
  }
  fs::path saved(const std::string& name, const Record& state) { return saved(name, Model("record", state)); }

  /// Converts to a descriptor, which like a pipe cannot go back. What arrives is in the file `piped`.
  void convert_as_to_a_pipe(const fs::path& input, const SaveOptions& options) const {
    const Descriptor file(::open(piped.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600));
    convert(input, "/dev/fd/" + std::to_string(file.get()), {}, options);
  }

  static void flip(const fs::path& path, std::size_t from_end) {
    std::fstream file(path, std::ios::in | std::ios::out | std::ios::binary);
    const auto at = static_cast<std::streamoff>(fs::file_size(path) - from_end);
    const int byte = file.seekg(at).get();
    file.seekp(at).put(static_cast<char>(byte ^ 1));
  }

  std::string report(const Model& first, const Model& second) {
    std::string text;
    const auto from_files = diff_files(saved("a.safetensors", first), saved("b.safetensors", second));
    for (const Difference& found : from_files) text += found.field + ": " + found.description + "\n";
    std::string in_memory;
    for (const Difference& found : diff(first, second))
      in_memory += found.field + ": " + found.description + "\n";
    EXPECT_EQ(text, in_memory);
    return text;
  }
  std::string report(const Tensor& first, const Tensor& second) {
    return report(Model("record", {{"x", first}}), Model("record", {{"x", second}}));
  }

  CountingDisk disk;
  ScratchFolder folder;
  fs::path out = folder / "out.safetensors";
  fs::path piped = folder / "piped";
};

TEST_F(Streaming, ConvertWritesWhatSaveDoes) {
  const fs::path input = saved("in.safetensors", awkward_state());
  for (const std::size_t threads : {1U, 3U}) {
    convert(input, out, {}, {.work = {.threads = threads}});
    EXPECT_TRUE(read_bytes(out) == read_bytes(input));
    convert_as_to_a_pipe(input, {.format = "safetensors", .work = {.threads = threads}});
    EXPECT_TRUE(read_bytes(piped) == read_bytes(input));
  }
  convert(out, out);
  EXPECT_TRUE(load(out).fields() == awkward_state());
}

TEST_F(Streaming, ConvertWritesWhatSaveDoesForEveryFixture) {
  std::vector<fs::path> inputs = fixture_files("grx", ".grx");
  std::ranges::copy(fixture_files("portable/v1", ".safetensors"), std::back_inserter(inputs));
  for (const fs::path& input : inputs) {
    for (const char* format : {"safetensors", "json"}) {
      convert(input, folder / "out", {}, {.format = format});
      EXPECT_TRUE(read_bytes(folder / "out") == save_to_bytes(load(input), {.format = format})) << input;
    }
  }
}

TEST_F(Streaming, ConvertReadsAFileOnce) {
  const fs::path input = saved("in.safetensors", tensor_set({{"w", noise(DType::f32, {3 * mib})}}));
  convert(input, out);
  EXPECT_LT(disk.bytes_read, fs::file_size(input) + (mib / 16));
}

TEST_F(Streaming, GrxGoesBothWaysAndWidensAcrossPieces) {
  const Tensor bytes = noise(DType::u8, {piece + 5});
  convert(saved("in.safetensors", tensor_set({{"0", bytes}, {"1", std::vector{0.5F}}})), folder / "out.grx");
  convert(folder / "out.grx", out);
  EXPECT_TRUE(load_tensor(out, "0") == Tensor(bytes.to_doubles()));
  EXPECT_TRUE(load_tensor(folder / "out.grx", "0") == Tensor(bytes.to_doubles()));
  disk.bytes_read = 0;
  EXPECT_EQ(load_tensor(folder / "out.grx", "1"), Tensor(std::vector{0.5}));
  EXPECT_LT(disk.bytes_read, mib / 16);
}

TEST_F(Streaming, ManySmallGrxTensorsOpenWhereverTheirHeadersFall) {
  Record tensors;
  for (std::size_t i = 0; i < 900; ++i) {
    Shape shape(i % 64, 1);
    shape.push_back(i % 5);
    tensors.set(std::to_string(1000 + i).substr(1), noise(DType::f64, shape));
  }
  const fs::path path = saved("many.grx", tensor_set(tensors));
  convert(path, out);
  EXPECT_TRUE(load(path).fields().at("tensors").record() == tensors);
  EXPECT_TRUE(load(out).fields().at("tensors").record() == tensors);
}

TEST_F(Streaming, ADamagedInputLeavesNoOutput) {
  const fs::path input =
      saved("in.safetensors", tensor_set({{"a", noise(DType::u8, {5 * mib})}, {"b", noise(DType::u8, {9})}}));
  write_text(out, "old");
  for (const auto& [from_end, name] : {std::pair((5 * mib) + 9, "a"), {10, "a"}, {1, "b"}}) {
    flip(input, from_end);
    const std::string expected = error_of<CorruptFile>([&] { return load(input); });
    EXPECT_TRUE(expected.starts_with(input.string()) &&
                expected.find(std::string("\"") + name) != std::string::npos);
    for (const char* format : {"safetensors", "grx"}) {
      EXPECT_EQ(error_of<CorruptFile>([&] { convert(input, out, {}, {.format = format}); }), expected);
      EXPECT_EQ(error_of<CorruptFile>([&] { convert_as_to_a_pipe(input, {.format = format}); }), expected);
      EXPECT_EQ(fs::file_size(piped), 0U);
    }
    EXPECT_EQ(error_of<CorruptFile>([&] { return inspect(input, {.stats = true}); }), expected);
    EXPECT_EQ(error_of<CorruptFile>([&] { return diff_files(input, input); }), expected);
    flip(input, from_end);
  }
  EXPECT_EQ(read_text(out), "old");
  EXPECT_EQ(folder.names(), (std::vector<std::string>{"in.safetensors", "out.safetensors", "piped"}));
}

TEST_F(Streaming, DamageIsFoundInTensorsThatAreNotLookedAt) {
  const fs::path input = saved("in.safetensors", Record{{"packed", noise(DType::f6_e2m3, {40})}});
  const fs::path other = saved("other.safetensors", Record{{"epoch", 1}});
  flip(input, 1);
  EXPECT_THROW((void)diff_files(input, other), CorruptFile);
  EXPECT_THROW((void)diff_files(other, input), CorruptFile);
  EXPECT_THROW((void)inspect(input, {.stats = true}), CorruptFile);
  EXPECT_THROW((void)inspect(input, {.json = true, .stats = true}), CorruptFile);
}

TEST_F(Streaming, AnInputThatChangesBetweenTwoPassesIsRefused) {
  const fs::path input = saved("in.grx", tensor_set({{"0", noise(DType::f64, {mib})}}));
  const auto change_halfway = [&](std::uint64_t done, std::uint64_t total) {
    if (2 * done == total) flip(input, 1);
  };
  EXPECT_THROW(
      convert_as_to_a_pipe(input, {.format = "safetensors", .work = {.on_progress = change_halfway}}),
      InvalidInput);
  EXPECT_THROW((void)load(piped), Error);
}

TEST_F(Streaming, AFailureToCompleteTheHeaderKeepsTheOldFile) {
  const fs::path input = saved("in.safetensors", Record{{"w", std::vector{1.0}}});
  write_text(out, "old");
  disk.write_at_error = ENOSPC;
  EXPECT_TRUE(error_of<IoError>([&] { convert(input, out); }).starts_with(out.string() + ": cannot write"));
  EXPECT_EQ(read_text(out), "old");
}

TEST_F(Streaming, WorkWithinOneTensorReportsProgressAndCanBeCancelled) {
  const fs::path input = saved("in.safetensors", tensor_set({{"w", noise(DType::u8, {(2 * piece) + 1})}}));
  const fs::path grx = folder / "out.grx";
  const std::vector<std::function<void(const WorkOptions&)>> jobs = {
      [&](const WorkOptions& work) { convert(input, out, {.work = work}); },
      [&](const WorkOptions& work) { convert(input, grx, {}, {.work = work}); },
      [&](const WorkOptions& work) { verify(grx, {.work = work}); },
      [&](const WorkOptions& work) { (void)diff_files(input, input, {.work = work}); },
      [&](const WorkOptions& work) { (void)inspect(input, {.stats = true, .load = {.work = work}}); }};
  for (const auto& job : jobs) {
    std::vector<double> shares;
    WorkOptions work{.on_progress = [&](std::uint64_t done, std::uint64_t total) {
      shares.push_back(static_cast<double>(done) / static_cast<double>(total));
    }};
    const std::vector<std::string> before = folder.names();
    work.should_stop = [&] { return !shares.empty() && shares.back() > 0; };
    EXPECT_THROW(job(work), Cancelled);
    EXPECT_LT(shares.back(), 1);
    EXPECT_EQ(folder.names(), before);

    shares.clear();
    work.should_stop = {};
    job(work);
    EXPECT_TRUE(std::ranges::is_sorted(shares));
    EXPECT_EQ(shares.back(), 1);
  }
}

TEST_F(Streaming, DiffCountsAndPlacesDifferencesAcrossPieces) {
  std::vector<std::int8_t> changed(piece + 10);
  const Tensor zeros(std::vector<std::uint8_t>(changed.size()), {2, changed.size() / 2});
  changed[3] = 1;
  changed[piece + 1] = -7;
  changed[piece + 2] = 7;
  EXPECT_EQ(report(zeros, Tensor(changed, zeros.shape())),
            "x: u8 [2, 2097157] and i8 [2, 2097157]; 3 of 4194314 values differ, by up to 7 at [1, 2097148]: "
            "0 and -7\n");
}

TEST_F(Streaming, DiffTakesPackedAndComplexNumbersInPieces) {
  const auto with_last_byte = [](DType dtype, unsigned char last) {
    Bytes bytes(byte_size(dtype, {piece + 4}).value());
    bytes.back() = std::byte{last};
    return from_bytes(dtype, {piece + 4}, std::move(bytes));
  };
  const auto last_differs = [&](DType dtype, unsigned char last) {
    return report(with_last_byte(dtype, 0), with_last_byte(dtype, last));
  };
  EXPECT_EQ(last_differs(DType::f4, 0x20),
            "x: 1 of 4194308 values differs, by up to 1 at [4194307]: 0.0 and 1.0\n");
  EXPECT_EQ(last_differs(DType::f6_e2m3, 1),
            "x: the contents differ: f6_e2m3 [4194308] and f6_e2m3 [4194308]\n");
  EXPECT_EQ(last_differs(DType::c64, 0x40),
            "x: 1 of 8388616 values differs, by up to 2 at [4194307, 1]: 0.0 and 2.0\n");
}

TEST_F(Streaming, DiffComparesNamedArraysWhicheverFormHoldsThem) {
  const Tensor ones(std::vector{1.0F, 1.0F});
  const Tensor other(std::vector{1.0F, 3.0F});
  const Model hub("tensors", {{"tensors", Record{{"a.weight", ones}, {"b.0", ones}}},
                              {"metadata", Record{{"format", "pt"}}}});
  const Record nested{{"a", Tagged("python.ordered", Record{{"weight", Tagged("torch.parameter", ones)}})},
                      {"b", List{ones}}};
  const Model flat("record", {{"b.0", ones}, {"a.weight", ones}});
  const std::vector<Model> forms = {hub, flat, tensor_set(flat.fields()), Model("record", nested),
                                    Model("record", tie_tensors(nested))};
  for (const Model& first : forms) {
    for (const Model& second : forms) EXPECT_EQ(report(first, second), "");
  }
  EXPECT_EQ(report(hub, Model("record", Record(nested).set("b", List{other}).set("epoch", 2))),
            "tensors.b.0: 1 of 2 values differs, by up to 2 at [1]: 1.0 and 3.0\n"
            "tensors.epoch: only in the second: 2\n");
  EXPECT_EQ(report(forms.back(), Model("record", Record(flat.fields()).set("b.0", other))),
            "b.0: 1 of 2 values differs, by up to 2 at [1]: 1.0 and 3.0\n");
}

TEST_F(Streaming, DiffHidesNeitherMetadataNorAValueWhosePathIsTaken) {
  const Record arrays{{"a.w", std::vector{1.0}}};
  const auto with_metadata = [&](const Record& metadata) {
    return Model("tensors", {{"tensors", arrays}, {"metadata", metadata}});
  };
  EXPECT_EQ(report(with_metadata({{"format", "pt"}}), with_metadata({{"format", "tf"}})),
            "metadata.format: \"pt\" and \"tf\"\n");
  EXPECT_EQ(report(with_metadata({{"format", "pt"}, {"licence", "MIT"}}), Model("record", arrays)),
            "metadata: only in the first: a record of 1 field\n");
  const Record twice{{"a", Record{{"w", std::vector{2.0}}}}, {"a.w", std::vector{1.0}}};
  EXPECT_NE(report(tensor_set(arrays), Model("record", twice)), "");
}

TEST_F(Streaming, ATiedTensorIsReadOnceAndFoundUnderEitherName) {
  const Tensor shared = noise(DType::u8, {mib});
  const fs::path path = saved("tied.safetensors", tie_tensors({{"uses", List(50, shared)}}));
  EXPECT_TRUE(diff_files(path, path).empty());
  EXPECT_LT(disk.bytes_read, 3 * mib);
  EXPECT_TRUE(load_tensor(path, "uses.49") == shared);
  EXPECT_NE(inspect(path).find("49 (tied): \"uses.0\""), std::string::npos);
}

TEST_F(Streaming, TiedStateGoesToGrxWithACopyUnderEachName) {
  const Tensor shared(std::vector{1.0, 2.0});
  const Record state = tie_tensors({{"in", Tagged("torch.parameter", shared)}, {"out", shared}});
  convert(saved("in.safetensors", state), folder / "out.grx");
  EXPECT_EQ(load(folder / "out.grx").fields().at("tensors").record(), (Record{{"0", shared}, {"1", shared}}));
}

}  // namespace
}  // namespace modelkeep::testing
