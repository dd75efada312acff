// Record batches, and typed views of their columns.
#ifndef HEADRACE_BATCH_HPP
#define HEADRACE_BATCH_HPP

#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "error.hpp"

namespace headrace {

// The bits of the two kinds of 16-bit float.
struct Float16 {
  uint16_t bits;
};
struct BFloat16 {
  uint16_t bits;
};

// Returns the name of a C++ type's dtype.
template <class Value>
constexpr const char *dtype_of() {
  using T = std::remove_const_t<Value>;
  constexpr const char *integers[2][4] = {{"uint8", "uint16", "uint32", "uint64"}, {"int8", "int16", "int32", "int64"}};
  if constexpr (std::is_same_v<T, bool>) return "bool";
  else if constexpr (std::is_same_v<T, float>) return "float32";
  else if constexpr (std::is_same_v<T, double>) return "float64";
  else if constexpr (std::is_same_v<T, Float16>) return "float16";
  else if constexpr (std::is_same_v<T, BFloat16>) return "bfloat16";
  else {
    static_assert(std::is_integral_v<T> && sizeof(T) <= 8, "no dtype has this C++ type");
    return integers[std::is_signed_v<T>][(sizeof(T) > 1) + (sizeof(T) > 2) + (sizeof(T) > 4)];
  }
}

// Row-major values without gaps. Like every view, it lives no longer than its batch.
template <class T>
class View {
 public:
  View(T *values, const int64_t *shape, size_t rank) : values_(values), rank_(rank) {
    for (size_t axis = 0; axis < rank; axis++) size_ *= size_t(shape_[axis] = shape[axis]);
  }

  T *data() const { return values_; }
  size_t size() const { return size_; }
  T *begin() const { return values_; }
  T *end() const { return values_ + size_; }
  T &operator[](size_t flat_index) const { return values_[flat_index]; }

  size_t rank() const { return rank_; }
  int64_t shape(size_t axis) const { return shape_[axis]; }
  std::vector<int64_t> shape() const { return {shape_, shape_ + rank_}; }

  // Takes an index for each axis, and checks them. A number has none.
  template <class... Index>
  T &at(Index... index) const {
    if (sizeof...(index) != rank_) throw std::out_of_range("a view needs one index for each axis");
    size_t flat = 0;
    [[maybe_unused]] size_t axis = 0;
    ((flat = flat * size_t(shape_[axis]) + checked(int64_t(index), axis), axis++), ...);
    return values_[flat];
  }

  // One item of the first axis.
  View row(int64_t i) const {
    size_t place = checked(i, 0);
    return {values_ + place * (size_ / size_t(shape_[0])), shape_ + 1, rank_ - 1};
  }

 private:
  size_t checked(int64_t index, size_t axis) const {
    if (index < 0 || index >= shape_[axis]) throw std::out_of_range("an index is outside its view");
    return size_t(index);
  }

  T *values_;
  size_t rank_, size_ = 1;
  int64_t shape_[HR_MAX_RANK] = {};
};

// A column of lists: row i is items offsets()[i] to offsets()[i + 1] of values().
template <class T>
class Ragged {
 public:
  Ragged(View<T> values, View<const int64_t> offsets) : values_(values), offsets_(offsets) {}

  const View<T> &values() const { return values_; }
  const View<const int64_t> &offsets() const { return offsets_; }
  size_t size() const { return offsets_.size() - 1; }

  View<T> operator[](size_t row) const {
    int64_t shape[HR_MAX_RANK] = {offsets_.at(row + 1) - offsets_.at(row)}, item_size = 1;
    for (size_t axis = 1; axis < values_.rank(); axis++) item_size *= shape[axis] = values_.shape(axis);
    return {values_.data() + offsets_[row] * item_size, shape, values_.rank()};
  }

 private:
  View<T> values_;
  View<const int64_t> offsets_;
};

namespace detail {

// Reads the columns of an hr_batch. They are const where `Writable` is not set.
//
// A column is named as in hr_batch_column: "value" for a bare value, "0" in a tuple, "image/bytes".
template <bool Writable>
class Columns {
  template <class T>
  using Item = std::conditional_t<Writable, T, const T>;

 public:
  int64_t rows() const { return batch_.array.length; }
  bool batched() const { return batch_.batched != 0; }  // The rows together are one element.
  const hr_batch &get() const { return batch_; }

  // Numbers or tensors, with the rows as the first axis.
  template <class T>
  View<Item<T>> column(const std::string &name = "value") const {
    hr_view found = view(name, dtype_of<T>());
    if (found.list_offsets) throw PlanError("column \"" + name + "\" holds lists. Read it with ragged(), or use padded_batch.");
    return typed<T>(found);
  }

  template <class T>
  Ragged<Item<T>> ragged(const std::string &name = "value") const {
    hr_view found = view(name, dtype_of<T>());
    if (!found.list_offsets) throw PlanError("column \"" + name + "\" holds no lists. Read it with column().");
    int64_t count = rows() + 1;
    return {typed<T>(found), {found.list_offsets, &count, 1}};
  }

  // One row's number, tensor or list, whatever the shapes of the others.
  template <class T>
  View<Item<T>> value(const std::string &name, int64_t row) const {
    hr_view found;
    call(hr_batch_value, &batch_, name.c_str(), row, dtype_of<T>(), &found);
    return typed<T>(found);
  }

  // Every string or byte string of a column, in order.
  std::vector<std::string_view> strings(const std::string &name = "value") const {
    hr_view found = view(name);
    if (!found.text_offsets) throw PlanError("column \"" + name + "\" holds " + found.dtype + ", not strings or bytes.");
    std::vector<std::string_view> all;
    for (const int64_t *at = found.text_offsets; at < found.text_offsets + found.count; at++) {
      all.emplace_back(static_cast<const char *>(found.values) + at[0], size_t(at[1] - at[0]));
    }
    return all;
  }

  // A column of any dtype, such as a time.
  hr_view view(const std::string &name, const char *dtype = nullptr) const {
    hr_view found;
    call(hr_batch_column, &batch_, name.c_str(), dtype, &found);
    return found;
  }

 protected:
  explicit Columns(const hr_batch &batch) : batch_(batch) {}
  hr_batch batch_;

 private:
  template <class T>
  static View<Item<T>> typed(const hr_view &found) {
    return {static_cast<T *>(found.values), found.shape, size_t(found.rank)};
  }
};

}  // namespace detail

// Owns a record batch. It can be written to, and stays valid after its iterator has gone.
class Batch : public detail::Columns<true> {
 public:
  explicit Batch(const hr_batch &taken = {}) noexcept : Columns(taken) {}
  Batch(Batch &&other) noexcept : Columns(std::exchange(other.batch_, {})) {}
  Batch &operator=(Batch &&other) noexcept {
    Batch old(std::exchange(batch_, std::exchange(other.batch_, {})));
    return *this;
  }
  ~Batch() {
    if (batch_.array.release) batch_.array.release(&batch_.array);
  }

  // Hands the record batch to another consumer of Arrow's C Data Interface. Both must be released.
  void export_to(ArrowArray *array, ArrowSchema *schema) && {
    detail::call(hr_type_schema, batch_.type, int32_t(batch_.byte_booleans), schema);
    *array = std::exchange(batch_, {}).array;
  }
};

}  // namespace headrace

#endif
