// A file states counts and lengths, and a reader that trusts one can be made to take any amount of memory.
// These tests need no list of those fields: they put a huge number at every place of a small file in turn,
// and count the bytes that opening it asks for. Where the number is only a weight, the file may still open.

#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <ctime>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "core/text.h"
#include "formats/format.h"
#include "fuzz/exercise.h"
#include "fuzz/repair.h"
#include "support/files.h"
#include "support/models.h"

namespace {
std::atomic<std::size_t> bytes_asked_for = 0;
}

// The library takes memory through malloc, either itself or by way of operator new.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define MODELKEEP_HAS_ASAN
#endif
#endif
#if defined(MODELKEEP_HAS_ASAN) || defined(__SANITIZE_ADDRESS__)
extern "C" void __sanitizer_malloc_hook(const volatile void* /*block*/, std::size_t size) {
  bytes_asked_for += size;
}
#else
extern "C" void* __libc_malloc(std::size_t size);
extern "C" void* malloc(std::size_t size) noexcept {
  bytes_asked_for += size;
  return size > (std::size_t{512} << 20U) ? nullptr : __libc_malloc(size);
}
#endif
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace modelkeep {
namespace {

using namespace std::string_view_literals;

/// Whether `open` gives its result or its refusal within a second of CPU time, and asks for 16 MiB at most.
template <class Open>
::testing::AssertionResult costs_little(const Open& open) {
  const std::size_t before = bytes_asked_for;
  const std::clock_t start = std::clock();
  try {
    fuzz::attempt(open);
  } catch (const std::bad_alloc&) {
    return ::testing::AssertionFailure() << "it ran out of memory";
  }
  const std::size_t bytes = bytes_asked_for - before;
  if (bytes > (std::size_t{16} << 20U))
    return ::testing::AssertionFailure() << "it asked for " << bytes << " bytes";
  if (std::clock() - start > CLOCKS_PER_SEC) return ::testing::AssertionFailure() << "it took over a second";
  return ::testing::AssertionSuccess();
}

struct Sample {
  const char* fixture;
  void (*repair)(std::span<std::byte> file) = nullptr;
};

const std::vector<Sample> samples{
    {"portable/v1/tensors.safetensors", fuzz::repair_safetensors},
    {"portable/v2/record.safetensors", fuzz::repair_safetensors},
    {"shards/v1/model-00002-of-00003.safetensors", fuzz::repair_safetensors},
    {"shards/v1/model.safetensors.index.json"},
    {"rclib/v1/nvar_cubic.rclib"},
    {"rclib/v5/directional_rls.rclib"},
    {"rclib/v5/reward_decorrelated.rclib"},
    {"rclib/v3/lms.rclib"},
    {"rustyml/0.17.0/DecisionTree-5.bin"},
    {"rustyml/0.17.0/PCA-0.bin"},
    {"rustyml_odd/KNN-option-small.bin"},
    {"rustyml_network/3/normalization.bin"},
    {"rustyml_network/4/block.bin"},
    {"rustyml_old/0.13/network-mlp.bin"},
    {"rustyml_old/0.11/PCA-2.json"},
    {"rustyml_old/0.11/DecisionTree-1.json"},
    {"rustyml_old/0.11/network-mlp.json"},
    {"grx/1/xor_mlp.grx"},
    {"fuzz/catboost_cbm/seed-classes.input"},
    {"fuzz/catboost_cbm/seed-categories.input"},
    {"fuzz/catboost_json/seed-classes.input"},
    {"fuzz/catboost_json/seed-lossguide.input"},
    {"fuzz/catboost_json/seed-categories.input"},
    {"xgboost/0.90/linear.model"},
    {"xgboost/1.3.3/dart.model"},
    {"fuzz/xgboost_json/seed-categories.input"},
    {"fuzz/xgboost_json/seed-linear.input"},
    {"fuzz/xgboost_json/seed-plain.input"},
    {"fuzz/xgboost_json/seed-vector.input"},
    {"fuzz/xgboost_ubjson/seed-categories.input"},
    {"lightgbm/2.0.12/named.txt"},
    {"lightgbm/3.3.5/linear.txt"},
    {"numpy/2.4/matrix.npy", fuzz::repair_npy},
    {"numpy/2.4/objects.npy", fuzz::repair_npy},
    {"numpy/2.4/compressed.npz", fuzz::repair_zip},
    {"pytorch/2.16/small.pt", fuzz::repair_zip},
    {"fuzz/pytorch_legacy/seed-views.input"},
    {"fuzz/pytorch_legacy/seed-coo.input"},
};

/// Calls `visit(at, size, claim)` for each way of replacing some of a file's bytes by a huge number.
template <class Visit>
void for_each_claim(std::string_view file, const Visit& visit) {
  constexpr std::string_view digits = "0123456789";
  for (std::size_t at = file.find_first_of(digits); at < file.size();) {
    const std::size_t end = std::min(file.find_first_not_of(digits, at), file.size());
    // UBJSON and pickle put the length of a text before it.
    const bool has_length = at > 0 && static_cast<std::size_t>(file[at - 1]) == end - at;
    for (const std::string claim : {"1000000", "16777216", "2147483646", "4611686018427387904"}) {
      has_length ? visit(at - 1, end - at + 1, static_cast<char>(claim.size()) + claim)
                 : visit(at, end - at, claim);
    }
    at = file.find_first_of(digits, end);
  }
  if (file.find('\0') == std::string_view::npos && is_utf8(file)) return;
  for (std::size_t at = 0; at < file.size(); ++at) {
    // Either byte order. These also land on each half of a 64-bit number.
    for (const std::string_view claim : {"\xfe\xff\xff\x7f"sv, "\x7f\xff\xff\xfe"sv})
      visit(at, claim.size(), claim);
    // RustyML's integers of varying length.
    visit(at, 1, "\xfe\xff\xff\xff\x07"sv);
    // In a pickle, an integer of four bytes in place of one of one byte.
    if (file[at] == 'K') visit(at, 2, "J\xfe\xff\xff\x7f"sv);
  }
}

/// Null if no format opens it.
const Format* format_of(const Sample& sample) {
  const Source source = Source::open(testing::fixture_path(sample.fixture));
  for (const Format& format : all_formats()) {
    if (format.decode != nullptr && format.match(source) != Match::no &&
        fuzz::attempt([&] { return format.decode(source, {}); }))
      return &format;
  }
  return nullptr;
}

TEST(HugeClaims, EveryFormatHasASample) {
  std::set<const Format*> sampled;
  for (const Sample& sample : samples) sampled.insert(format_of(sample));
  for (const Format& format : all_formats())
    EXPECT_TRUE(format.decode == nullptr || sampled.contains(&format)) << format.name;
}

TEST(HugeClaims, CostLittleAnywhereInAFile) {
  const testing::ScratchFolder folder;
  std::filesystem::copy(testing::fixture_path("shards/v1"), folder.path());
  for (const Sample& sample : samples) {
    const std::string original = testing::read_text(testing::fixture_path(sample.fixture));
    const bool has_siblings = std::string_view(sample.fixture).ends_with(".index.json");
    const Format* const format = format_of(sample);
    ASSERT_NE(format, nullptr) << sample.fixture;
    const auto open = [&](const std::string& file) {
      if (!has_siblings) return format->decode(Source(bytes_of(file), ""), {}).model;
      testing::write_text(folder / "model.safetensors.index.json", file);
      return load(folder.path());
    };
    for_each_claim(original, [&](std::size_t at, std::size_t size, std::string_view claim) {
      std::string file = std::string(original).replace(at, size, claim);
      if (sample.repair != nullptr) sample.repair(std::as_writable_bytes(std::span(file)));
      EXPECT_TRUE(costs_little([&] { return open(file); }))
          << sample.fixture << " with " << in_quotes(claim) << " at byte " << at;
    });
  }
}

/// Calls `visit(path, changed)` with each integer in `value` made huge in turn. Of a tensor it takes the
/// last.
void for_each_huge(const Value& value, const std::string& path,
                   FunctionRef<void(const std::string&, const Value&)> visit) {
  if (value.type() == ValueType::record) {
    for (const Field& field : value.record()) {
      for_each_huge(field.value, path + '.' + field.name, [&](const std::string& at, const Value& changed) {
        visit(at, Record(value.record()).set(field.name, changed));
      });
    }
  } else if (value.type() == ValueType::list) {
    for (std::size_t i = 0; i < value.list().size(); ++i) {
      for_each_huge(value.list()[i], path + '.' + std::to_string(i),
                    [&](const std::string& at, const Value& changed) {
                      List items = value.list();
                      items[i] = changed;
                      visit(at, items);
                    });
    }
  }
  // The smaller ones are within some kinds' limits, so those models open.
  for (const std::int64_t huge : {1LL << 20U, 1LL << 24U, (1LL << 31U) - 2, 1LL << 62U}) {
    const auto with_last = [&]<class T>(T last) {
      std::vector<T> numbers(value.tensor().values<T>().begin(), value.tensor().values<T>().end());
      numbers.back() = last;
      visit(path, Tensor(std::move(numbers), value.tensor().shape()));
    };
    if (value.type() == ValueType::integer) visit(path, huge);
    if (value.type() != ValueType::tensor || value.tensor().size() == 0) continue;
    if (value.tensor().dtype() == DType::i64) with_last(huge);
    if (value.tensor().dtype() == DType::i32) with_last(static_cast<std::int32_t>(huge));
  }
}

TEST(HugeClaims, CostLittleInTheFieldsOfAnyKind) {
  for (const auto& [name, model] : testing::models_of_every_kind()) {
    Record fields = model.fields();
    // The names of the inputs would contradict a larger width.
    fields.erase("inputs");
    for_each_huge(fields, name, [&, &kind = model.kind()](const std::string& path, const Value& changed) {
      EXPECT_TRUE(costs_little([&] { return Model(kind, changed.record()); })) << path;
    });
  }
}

TEST(HugeClaims, TheWidestStepsCostLittleToOpen) {
  constexpr std::int64_t width = 1 << 24;
  const auto step = [](const char* kind, const Record& fields) {
    return Record{{"kind", kind}, {"fields", fields}};
  };
  const Record normalizer = step("normalizer", {{"feature_count", width}});
  const Record selector =
      step("column_selector", {{"feature_count", width}, {"columns", Tensor(std::vector{width - 1})}});
  const Record answers{{"transform", Record{{"take", "transform"}}}};
  const std::size_t before = bytes_asked_for;
  const Model chain("pipeline", {{"steps", List{normalizer, normalizer, normalizer, selector}}});
  const Model side_by_side("combination",
                           {{"feature_count", width}, {"members", List(7, selector)}, {"answers", answers}});
  EXPECT_THAT(bytes_asked_for - before, ::testing::AllOf(::testing::Gt(0U), ::testing::Lt(100'000U)));
}

}  // namespace
}  // namespace modelkeep
