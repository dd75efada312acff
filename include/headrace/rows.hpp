// Rows that the program makes: the data of from_tensor_slices, and the results of its functions.
#ifndef HEADRACE_ROWS_HPP
#define HEADRACE_ROWS_HPP

#include "batch.hpp"
#include "json.hpp"

namespace headrace {

// One column, or a tuple or dict of columns, with a value for each row. Copies share their data.
class Rows {
 public:
  // Numbers or, with a `shape`, row-major tensors of that shape. Move the vector in to spare a copy.
  template <class T>
  Rows(std::vector<T> values, const std::vector<int64_t> &shape = {}) : type_(dtype_of<T>()) {
    size_t count = values.size();
    if constexpr (std::is_same_v<T, bool>) {
      own(std::vector<uint8_t>(values.begin(), values.end()));
    } else {
      own(std::move(values));
    }
    group(count, shape);
  }

  // Strings, or with the dtype "bytes", byte strings.
  Rows(const std::vector<std::string> &texts, const char *dtype = "string") : type_(dtype) { flatten<char>(texts); }

  // Lists of numbers.
  template <class T>
  Rows(const std::vector<std::vector<T>> &lists) : type_(Options{{"list", dtype_of<T>()}}.object()) {
    flatten<std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>>(lists);
  }

  // Points at `count` numbers, which must outlive every use of these rows.
  template <class T>
  static Rows borrow(const T *values, size_t count, const std::vector<int64_t> &shape = {}) {
    Rows rows(0, dtype_of<T>());
    rows.buffers_.push_back(values);
    rows.group(count, shape);
    return rows;
  }

  static Rows tuple(const std::vector<Rows> &entries) {
    std::vector<Json> types;
    for (const Rows &entry : entries) types.push_back(entry.type_);
    return join(Options{{"tuple", types}}.object(), entries);
  }

  static Rows dict(std::initializer_list<std::pair<std::string, Rows>> entries) {
    return dict(std::vector<std::pair<std::string, Rows>>(entries));
  }
  static Rows dict(const std::vector<std::pair<std::string, Rows>> &entries) {
    std::vector<Json> types;
    std::vector<Rows> columns;
    for (const auto &[name, column] : entries) {
      types.push_back({name, column.type_});
      columns.push_back(column);
    }
    return join(Options{{"dict", types}}.object(), columns);
  }

  // These are what hr_dataset_from_buffers and hr_call_emit take.
  const Json &type() const { return type_; }
  int64_t size() const { return size_; }
  const std::vector<const void *> &buffers() const { return buffers_; }

 private:
  Rows(int64_t size, const Json &type) : type_(type), size_(size) {}

  template <class T>
  void own(std::vector<T> values) {
    auto kept = std::make_shared<const std::vector<T>>(std::move(values));
    buffers_.push_back(kept->data());
    owned_.push_back(std::move(kept));
  }

  void group(size_t count, const std::vector<int64_t> &shape) {
    size_ = int64_t(count);
    for (int64_t dimension : shape) {
      if (dimension < 1 || size_ % dimension) {
        throw PlanError(std::to_string(count) + " values are not a whole number of tensors of the shape " + Json(shape).text());
      }
      size_ /= dimension;
    }
    if (!shape.empty()) type_ = Options{{"tensor", type_}, {"shape", shape}}.object();
  }

  template <class Item, class Sequence>
  void flatten(const std::vector<Sequence> &sequences) {
    std::vector<int64_t> offsets(1);
    std::vector<Item> items;
    for (const Sequence &sequence : sequences) {
      items.insert(items.end(), sequence.begin(), sequence.end());
      offsets.push_back(int64_t(items.size()));
    }
    size_ = int64_t(sequences.size());
    own(std::move(offsets));
    own(std::move(items));
  }

  static Rows join(const Json &type, const std::vector<Rows> &columns) {
    Rows all(columns.empty() ? 0 : columns[0].size_, type);
    for (const Rows &column : columns) {
      if (column.size_ != all.size_) {
        throw PlanError("the columns of " + type.text() + " have " + std::to_string(all.size_) + " and " +
                        std::to_string(column.size_) + " rows. Give each the same number.");
      }
      all.buffers_.insert(all.buffers_.end(), column.buffers_.begin(), column.buffers_.end());
      all.owned_.insert(all.owned_.end(), column.owned_.begin(), column.owned_.end());
    }
    return all;
  }

  Json type_;
  int64_t size_ = 0;
  std::vector<const void *> buffers_;
  std::vector<std::shared_ptr<const void>> owned_;
};

}  // namespace headrace

#endif
