#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "modelkeep/export.h"
#include "modelkeep/tensor.h"

// The form in which the library holds every model and checkpoint. A Record maps names to Values, much as a
// JSON object does, and a Value may also be a tensor:
//
//   Record state{{"epoch", 3}, {"weights", std::vector<double>{0.5, 1.5}}};
//   std::int64_t epoch = state.at("epoch").integer();
//   std::vector<double> weights;
//   state.get_to("weights", weights);
namespace modelkeep {

class Value;
struct Field;
using Bytes = std::vector<std::byte>;
using List = std::vector<Value>;

/// A matrix or vector with Eigen's interface, in any storage order. The library itself does not need Eigen.
template <class T>
concept MatrixLike = Element<typename T::Scalar> && requires(const T& matrix) {
  matrix.rows();
  matrix.cols();
  matrix(0, 0);
};

/// A std::vector, std::array, std::span or the like, of numbers or strings.
template <class T>
concept VectorLike = Element<typename T::value_type> && !MatrixLike<T> &&
                     !std::convertible_to<T, std::string_view> && requires(const T& values) {
                       std::size(values);
                       values[0];
                     };

/// Named values, kept in the order in which they were first set. Copying a record is cheap, because the copy
/// shares the tensors' data. Several threads may read one record as long as none changes it.
class MODELKEEP_API Record {
 public:
  Record();
  Record(std::initializer_list<Field> fields);
  Record(const Record& other);
  Record(Record&& other) noexcept;
  Record& operator=(const Record& other);
  Record& operator=(Record&& other) noexcept;
  ~Record();

  /// Adds a field at the end, or replaces the value of an existing one. A vector or matrix is copied into a
  /// Tensor. Pointers and references to this record's values become invalid, as they do after `erase`.
  Record& set(std::string name, Value value);
  /// Removes a field, and returns whether it was there.
  bool erase(std::string_view name);

  /// Returns null if there is no such field.
  [[nodiscard]] const Value* find(std::string_view name) const;
  [[nodiscard]] bool contains(std::string_view name) const { return find(name) != nullptr; }
  /// Throws StructureMismatch if there is no such field.
  [[nodiscard]] const Value& at(std::string_view name) const;

  /// Copies a field into a number, string, vector or matrix. An empty vector or matrix is resized to fit; any
  /// other must already have the stored shape, and its element type must be the stored dtype. Otherwise it
  /// throws StructureMismatch or ShapeMismatch, and `target` is unchanged.
  template <class T>
  void get_to(std::string_view name, T&& target) const;

  [[nodiscard]] std::size_t size() const noexcept;
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] const Field* begin() const noexcept;
  [[nodiscard]] const Field* end() const noexcept;

  /// Records are equal if they have the same names in the same order, with equal values.
  [[nodiscard]] bool operator==(const Record& other) const;

 private:
  friend struct RecordAccess;
  static constexpr std::size_t any_extent = std::numeric_limits<std::size_t>::max();

  template <class T>
  void get_matrix(std::string_view name, T& target) const;
  template <class T>
  void get_vector(std::string_view name, T& target) const;
  [[nodiscard]] const Tensor& tensor_at(std::string_view name, DType dtype, const Shape& shape) const;
  /// Returns the field, after checking that the C++ type that `dtype` stands for can hold it.
  [[nodiscard]] Value scalar_at(std::string_view name, DType dtype) const;
  [[nodiscard]] std::size_t position_of(std::string_view name) const;
  void index_from(std::size_t first);

  std::vector<Field> fields_;
  std::vector<std::size_t> slots_;
};

/// A value with a label that tells its reader how to interpret it. The library stores the tag and gives it no
/// meaning. For example, the Python package saves a tuple as a list with the tag "tuple".
class MODELKEEP_API Tagged {
 public:
  Tagged(std::string tag, Value value);
  [[nodiscard]] const std::string& tag() const noexcept { return tag_; }
  [[nodiscard]] const Value& value() const noexcept { return *value_; }
  [[nodiscard]] bool operator==(const Tagged& other) const;

 private:
  std::string tag_;
  std::shared_ptr<const Value> value_;
};

/// What a Value holds. Each type but `null` has an accessor of the same name.
enum class ValueType : std::uint8_t {
  null,
  boolean,
  integer,
  unsigned_integer,
  number,
  text,
  bytes,
  tensor,
  list,
  record,
  tagged,
};

/// One value of a Record or List. It converts implicitly from each type that it can hold, and is null by
/// default. Calling the accessor of another type than the one held throws StructureMismatch.
class MODELKEEP_API Value {
 public:
  Value() noexcept;
  template <std::same_as<bool> T>
  Value(T value) : data_(value) {}
  template <std::signed_integral T>
  Value(T value) : data_(std::int64_t{value}) {}
  template <std::unsigned_integral T>
    requires(!std::same_as<T, bool>)
  Value(T value) : data_(std::uint64_t{value}) {}
  Value(double value) noexcept;
  Value(const char* text);
  Value(std::string_view text);
  Value(std::string text);
  Value(Bytes bytes);
  Value(Tensor tensor);
  Value(List list);
  Value(Record record);
  Value(Tagged tagged);
  template <VectorLike T>
  Value(const T& values)
      : Value(Tensor(std::vector<typename T::value_type>(std::begin(values), std::end(values)))) {}
  template <MatrixLike T>
  Value(const T& matrix) : Value(copy_matrix(matrix)) {}

  Value(const Value& other);
  Value(Value&& other) noexcept;
  Value& operator=(const Value& other);
  Value& operator=(Value&& other) noexcept;
  ~Value();

  [[nodiscard]] ValueType type() const noexcept { return static_cast<ValueType>(data_.index()); }
  [[nodiscard]] bool is_null() const noexcept { return type() == ValueType::null; }

  [[nodiscard]] bool boolean() const;
  /// These two accept a signed or an unsigned integer, provided that the result's type can hold it.
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] std::uint64_t unsigned_integer() const;
  /// Also accepts an integer, and converts it.
  [[nodiscard]] double number() const;
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] const Bytes& bytes() const;
  [[nodiscard]] const Tensor& tensor() const;
  [[nodiscard]] const List& list() const;
  [[nodiscard]] const Record& record() const;
  [[nodiscard]] const Tagged& tagged() const;

  /// Values are equal if they have the same type and bits. So a NaN equals itself, and 0.0 differs from -0.0.
  [[nodiscard]] bool operator==(const Value& other) const;

 private:
  template <class T>
  static Tensor copy_matrix(const T& matrix);

  std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, std::string, Bytes, Tensor, List,
               Record, Tagged>
      data_;
};

/// One entry of a Record, as met when iterating over it.
struct Field {
  std::string name;
  Value value;
};

}  // namespace modelkeep

#include "modelkeep/detail/record_templates.h"  // IWYU pragma: export
